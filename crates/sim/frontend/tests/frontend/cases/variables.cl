// OPTIONS: -cl-std=CL3.0
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
typedef struct { char c; constant short *at; } Entry;
constant short table[] = {1, -2, 3};
constant Entry entry = {7, &table[2]};
constant char text[] = "a\\\"\xff";
constant float3 three = (float3)(1.0f, 0, -2.0f);
constant half one = 1;
constant float nan_bits = __builtin_nanf("1");
constant int unused = 5;
global int counter = 258;
global int untouched[4];
int *global some = &untouched[1];

kernel void k(global long *out) {
  static global long calls;
  local int tile[4];
  *out = *(&entry)[*out].at + text[*out] + (&three)[*out].x + (&one)[*out] + (&nan_bits)[*out] + *some + calls++;
  *tile = 0;
}
// IR: constant @table: Memory, size 6, align 2, type `short[3]` = [1, 0, 254, 255, 3, 0]
// IR: constant @entry: .. = [7], at 8 &@table+4
// IR: @text: .. = [97, 92, 34, 255, 0]
// IR: @three: Memory, size 16 .. = [0, 0, 128, 63, 0, 0, 0, 0, 0, 0, 0, 192]
// IR: @one: .. = [0, 60]
// IR: @nan_bits: .. = [1, 0, 192, 127]
// IR: global @counter: .. = [2, 1, 0, 0]
// IR: global @some: .. at 0 &@untouched+4
// IR: global @calls: Memory, size 8
// IR: local @tile: Memory, size 16, align 4, type `int[4]`
// NOT: @unused
