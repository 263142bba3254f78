float3 pull(float4 on, float4 by) {
  float3 apart = by.xyz - on.xyz;
  float inverse = rsqrt(dot(apart, apart) + 1);
  return apart * (by.w * inverse * inverse * inverse);
}

kernel void k(global const float4 *bodies, global float4 *forces, int n) {
  float4 me = bodies[get_global_id(0) % n] + 2;
  float3 sum = 0;
  for (int i = 0; i < n; i++) sum += pull(me, bodies[i]);
  forces[get_global_id(0)] = (float4)(sum, 0);
}
