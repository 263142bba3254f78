// 4M 256 floats:32M out-floats:4M
typedef struct { float x, y, z, vx, vy, vz, mass, charge; } Particle;

kernel void run(global const Particle *p, global float *moment) {
    size_t i = get_global_id(0);
    moment[i] = p[i].mass * p[i].x;
}
