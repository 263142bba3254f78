kernel void k(global const uchar4 *in, global uchar *grey, global uchar4 *brighter) {
  size_t i = get_global_id(0);
  float4 colour = convert_float4(in[i]);
  grey[i] = convert_uchar_sat(dot(colour, (float4)(0.25f, 0.5f, 0.25f, 0)));
  brighter[i] = convert_uchar4_sat(colour * 1.5f);
}
