-- Times are nanoseconds on one host clock, from the start of the earliest recording. Ids count from 1.
-- Later versions only add tables and columns.
PRAGMA user_version = 1;

CREATE TABLE processes (
    id INTEGER PRIMARY KEY,
    pid INTEGER NOT NULL,
    rank INTEGER,
    host TEXT NOT NULL,
    command TEXT NOT NULL,
    recording TEXT NOT NULL,
    zero_unix_ns INTEGER NOT NULL -- time 0 on the wall clock
);

CREATE TABLE calls (
    id INTEGER PRIMARY KEY,
    pid INTEGER NOT NULL,
    tid INTEGER NOT NULL,
    name TEXT NOT NULL,
    start_ns INTEGER NOT NULL,
    end_ns INTEGER, -- NULL if it never returned
    status INTEGER, -- its error code, or 0
    process_id INTEGER NOT NULL REFERENCES processes,
    text TEXT, -- as a trace prints it
    stack TEXT
);

CREATE TABLE queues (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    context TEXT NOT NULL,
    device TEXT NOT NULL,
    out_of_order INTEGER NOT NULL,
    process_id INTEGER NOT NULL REFERENCES processes
);

CREATE TABLE commands (
    id INTEGER PRIMARY KEY,
    call_id INTEGER NOT NULL REFERENCES calls,
    queue TEXT NOT NULL,
    kind TEXT NOT NULL,
    name TEXT NOT NULL, -- the kernel, or else the function that enqueued it
    bytes INTEGER NOT NULL,
    queued_ns INTEGER, -- the four times are NULL if they are not known
    submit_ns INTEGER,
    start_ns INTEGER,
    end_ns INTEGER,
    status INTEGER, -- 0 or the error that ended it; NULL if that is not known
    queue_id INTEGER NOT NULL REFERENCES queues,
    global_size TEXT,
    local_size TEXT,
    global_offset TEXT,
    arguments TEXT,
    display_name TEXT NOT NULL -- the name, demangled and shortened if it is a C++ kernel's
);

CREATE TABLE dependencies (
    command_id INTEGER NOT NULL REFERENCES commands,
    waits_for_id INTEGER NOT NULL REFERENCES commands
);

CREATE TABLE ranges (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    lane INTEGER NOT NULL, -- the lane given to LTPV's macro, else 0
    start_ns INTEGER NOT NULL,
    end_ns INTEGER NOT NULL,
    depth INTEGER NOT NULL,
    tid INTEGER,
    process_id INTEGER NOT NULL REFERENCES processes
);

CREATE TABLE marks (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    time_ns INTEGER NOT NULL,
    tid INTEGER NOT NULL,
    process_id INTEGER NOT NULL REFERENCES processes
);

CREATE TABLE memory (
    process_id INTEGER NOT NULL REFERENCES processes,
    time_ns INTEGER NOT NULL,
    bytes INTEGER NOT NULL -- what the process held from then on
);

CREATE TABLE advice (
    id INTEGER PRIMARY KEY,
    rule TEXT NOT NULL,
    message TEXT NOT NULL,
    evidence TEXT NOT NULL,
    fix TEXT NOT NULL,
    at_stake_ns INTEGER NOT NULL,
    -- The place in a kernel, for the advice of `profile --explain`.
    kernel TEXT,
    file TEXT,
    line INTEGER
);

-- One for each shape of launch that `profile --explain` analysed. Counts are those of one launch.
CREATE TABLE analyses (
    id INTEGER PRIMARY KEY,
    kernel TEXT NOT NULL,
    -- The launch that was counted.
    command_id INTEGER NOT NULL REFERENCES commands,
    launches INTEGER NOT NULL,
    duration_ns INTEGER NOT NULL,
    -- memory, compute, latency or launch.
    bound TEXT NOT NULL,
    -- What work-items asked for, and the least that must have gone to and from the device's memory.
    global_bytes INTEGER NOT NULL,
    memory_bytes INTEGER NOT NULL,
    flops INTEGER NOT NULL,
    -- Shares of the device's peaks and of its room for work-items, from 0 to 1.
    bandwidth_share REAL NOT NULL,
    compute_share REAL NOT NULL,
    occupancy REAL NOT NULL,
    registers INTEGER
);

-- The single accesses, branches and lines with doubles of each analysis.
CREATE TABLE sites (
    analysis_id INTEGER NOT NULL REFERENCES analyses,
    -- read, write, atomic, branch or double.
    kind TEXT NOT NULL,
    file TEXT NOT NULL,
    line INTEGER NOT NULL,
    col INTEGER NOT NULL,
    text TEXT NOT NULL,
    summary TEXT NOT NULL,
    -- Over all launches of the shape.
    at_stake_ns INTEGER NOT NULL,
    stride_bytes INTEGER,
    sectors_per_request REAL,
    conflict_degree REAL,
    idle_lanes REAL
);
