// 128K 256 floats:512K out-floats:512K 4K
kernel void run(global const float4 *body, global float4 *force, int n) {
    float4 own = body[get_global_id(0)];
    float3 sum = 0;
    for (int j = 0; j < n; j++) {
        float4 other = body[j];
        float3 d = other.xyz - own.xyz;
        float r = rsqrt(dot(d, d) + 0.01f);
        sum += d * (other.w * r * r * r);
    }
    force[get_global_id(0)] = (float4)(sum, 0);
}
