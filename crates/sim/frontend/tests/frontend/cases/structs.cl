typedef struct { char tag; float3 at; union { int i; char c; } u; } Padded;
typedef struct { int a[12]; } Dense;
typedef struct { struct { char c; short s; } pairs[2]; } Nested;
typedef struct __attribute__((packed)) { char c; int i; } Packed;
typedef struct Link { global struct Link *next; int value; } Link;

Padded retagged(Padded p) {    // IR: Copy &@p
  p.tag = 1;
  return p;
}

Dense made(int n) {
  Dense result;                // IR: LifetimeStart @result
  result.a[0] = n;
  return result;               // IR: Copy .. &@result, 48
}

kernel void inner(global Dense *dense, Dense given) {
  *dense = given;              // IR: Copy .. 48, align 4, padding []
}

kernel void k(global Padded *out, global Dense *dense, global Nested *nested, global Packed *packed,
              global Link *link, global char *raw, Padded given) {
  *out = retagged(given);      // IR: padding [1..16, 28..32, 33..48]
  nested[0] = nested[1];       // IR: padding [1..2, 5..6]
  packed->i = 1;               // IR: Offset .. 1 // IR: align 1
  *link->next = *link;         // IR: padding [12..16]
  *(global Link *)raw = ((global Link *)raw)[1]; // IR: padding [12..16]
  Dense zeros = {0};           // IR: Fill &@zeros, 0, 48
  dense[1] = made(1);
  inner(dense, zeros);         // IR: Call inner
}
// IR: function inner(%0: global*, %1: constant*)
// IR: function inner(%0: global*, %1: private*)
// NOT: __clang
