// It has no float3, on which Oclgrind's check of uninitialised values crashes.
float4 pull(float4 on, float4 by) {
  float4 apart = by - on;
  float inverse = rsqrt(dot(apart, apart) + 1);
  return apart * (by.w * inverse * inverse * inverse);
}

kernel void k(global const float4 *bodies, global float4 *forces, int n) {
  float4 me = bodies[get_global_id(0) % n] + 2;
  float4 sum = 0;
  for (int i = 0; i < n; i++) sum += pull(me, bodies[i]);
  forces[get_global_id(0)] = sum;
}
