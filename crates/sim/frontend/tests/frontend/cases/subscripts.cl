// OPTIONS: -w
typedef struct { int bins[2]; int one[1]; int total; int tail[3]; } Tally;
typedef struct { int count; int items[1]; } Flexible;
constant Tally zeros = {0};

kernel void k(global Tally *t, global Flexible *f, global int (*rows)[8], global int *out, int i) {
  local int tile[2][4];
  local Tally shared;
  int taps[3];
  t->bins[i] = 1;              // IR: CheckIndex .. < 2
  t->bins[2] = 1;              // IR: CheckIndex .. 2 < 2
  t->bins[1] = 1;              // NOT: CheckIndex
  t->one[i] = 1;               // IR: CheckIndex .. < 1
  t->tail[i] = 1;              // IR: CheckIndex .. < 3
  f->items[i] = 1;             // NOT: CheckIndex
  rows[i][i] = 1;              // IR: CheckIndex .. < 8
  taps[i] = 1;                 // NOT: CheckIndex
  tile[i][i] = 1;              // IR: CheckIndex .. < 4 // NOT: < 2
  tile[0][5] = 1;              // IR: CheckIndex .. 5 < 4
  tile[1][-1] = 1;             // IR: CheckIndex .. < 4
  tile[1][1] = 1;              // NOT: CheckIndex
  shared.bins[3] = 1;          // IR: CheckIndex .. 3 < 2
  *out = zeros.bins[i];        // IR: CheckIndex .. < 2
  atomic_inc(&t->bins[i]);     // IR: CheckIndex .. < 2

  // Addresses are not accesses, and a pointer may walk the whole object.
  global int *end = &t->bins[i];          // NOT: CheckIndex
  end[-1] = (&t->bins[2])[-1];            // NOT: CheckIndex
  (&tile[0][0])[i] = (&tile[0][0])[5];    // NOT: CheckIndex
  (&tile[1][0])[-1] = (&tile[0][3])[2];   // NOT: CheckIndex
  ((local int *)tile)[6] = 1;             // NOT: CheckIndex
  ((local int *)&shared)[3] = 1;          // NOT: CheckIndex
  *out = ((constant int *)&zeros + 1)[1]; // NOT: CheckIndex
  *out = vload4(0, &tile[0][i]).x;        // NOT: CheckIndex
}
