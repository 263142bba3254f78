// Only the components that the source names are accessed.
kernel void k(global float4 *v, global float3 *w, global int16 *big, volatile global int2 *p, int i) {
  v[1].y = 1;                  // IR: Offset .. 20 // IR: Store f32 .. align 4 // NOT: Load
  v[2].x += 2;                 // IR: f32 = Load // IR: Store f32 % // NOT: f32x4
  v[3].xy = v[4].zw;           // IR: f32x2 = Load .. align 8 // IR: Store f32x2 // NOT: f32x4
  v[5].xz = (float2)(i, 2);    // IR: Offset .. 88 // NOT: Load // NOT: Store f32x
  v[6].wzyx = (float4)(i);     // IR: Store f32x4 // NOT: Load
  v[7][i] = v[8][i];           // IR: CheckIndex .. < 4 // IR: Store f32 % // NOT: f32x4
  w[0] = w[1];                 // IR: f32x3 = Load // IR: Store f32x3 // NOT: f32x4
  w[2] = (float3)(1, 2, 3);    // IR: Store f32x3 // NOT: Poison
  w[3] = 0;                    // IR: Store f32x3 // NOT: Poison
  w[4].z = w[5].y;             // IR: f32 = Load // NOT: f32x3
  big->odd.hi = 1;             // IR: Offset .. 60 // NOT: Load
  big->s01234567.lo = big->sf; // IR: Store i32x4 // IR: i32 = Load // NOT: i32x16
  p->y = p->x;                 // IR: i32 = Load volatile // IR: Store volatile i32 %

  // A copy to a variable reads all of the vector, whatever is used later.
  float4 whole = v[9];         // IR: f32x4 = Load
  whole.x = 0;                 // NOT: Store
  whole[i] = 1;                // IR: Insert
  v[9] = whole;                // IR: Store f32x4
  float3 partly;
  partly.y = 1;
  w[6] = partly;               // IR: Store f32x3
  // IR: Compose undefined@partly[0], 1.0[0], undefined@partly[2]
  // IR: @whole: Promoted
}
