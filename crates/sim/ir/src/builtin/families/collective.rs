//! The functions that work across the work-items of a work-group or sub-group.

use crate::builtin::definition::ExecutionScope::{SubGroup, WorkGroup};
use crate::builtin::definition::{Attendance, Effects, ErrorBound, Properties};
use crate::builtin::family::{EXACT, Row, SUB_GROUPS, families};

const WORK_GROUP: Properties =
    EXACT.convergent(WorkGroup).needs(&["__opencl_c_work_group_collective_functions"]);
const SUB_GROUP: Properties = EXACT.convergent(SubGroup).needs(SUB_GROUPS);
const ACTIVE: Properties = SUB_GROUP.attended_by(Attendance::Active);

const VOTE: Properties = ACTIVE.needs(&["cl_khr_subgroup_non_uniform_vote"]);
const BALLOT: Properties = ACTIVE.needs(&["cl_khr_subgroup_ballot"]);
/// A function of a ballot for which a work-item needs no other.
const BITS: Properties = EXACT.needs(BALLOT.extensions);
const NON_UNIFORM: Properties = ACTIVE.needs(&["cl_khr_subgroup_non_uniform_arithmetic"]);
const CLUSTERED: Properties = ACTIVE.needs(&["cl_khr_subgroup_clustered_reduce"]);
const SHUFFLE: Properties = ACTIVE.needs(&["cl_khr_subgroup_shuffle"]);
const RELATIVE: Properties = ACTIVE.needs(&["cl_khr_subgroup_shuffle_relative"]);
const ROTATE: Properties = ACTIVE.needs(&["cl_khr_subgroup_rotate"]);

const INTEL_SHUFFLE: Properties = ACTIVE.needs(&["cl_intel_subgroups"]);
const INTEL_NARROW: Properties = SUB_GROUP.needs(&["cl_intel_subgroups_char", "cl_intel_subgroups_short"]);
const UNSUFFIXED: &[&str] = &["cl_intel_subgroups"];
const CHARS: &[&str] = &["cl_intel_subgroups_char"];
const SHORTS: &[&str] = &["cl_intel_subgroups_short"];
const INTS: &[&str] = &["cl_intel_subgroups_char", "cl_intel_subgroups_short", "cl_intel_subgroups_long"];
const LONGS: &[&str] = &["cl_intel_subgroups_long"];
const BLOCK_READ: Properties = SUB_GROUP.effects(Effects::Reads);
const BLOCK_WRITE: Properties = SUB_GROUP.effects(Effects::Writes);
const PREFETCH: Properties = SUB_GROUP.needs(&["cl_intel_subgroup_buffer_prefetch"]);

const QUALCOMM_SHUFFLE: Properties = ACTIVE.needs(&["cl_qcom_subgroup_shuffle"]);
/// Qualcomm's compiler has these under extensions that its devices do not list.
const QUALCOMM: Properties = EXACT.needs(&["cl_qcom_reqd_sub_group_size"]);

families! {
    /// A vote, or a function that gives all work-items the value of one.
    Collective {
        All: "work_group_all" = WORK_GROUP, "sub_group_all" = SUB_GROUP, "sub_group_non_uniform_all" = VOTE;
        Any: "work_group_any" = WORK_GROUP, "sub_group_any" = SUB_GROUP, "sub_group_non_uniform_any" = VOTE;
        AllEqual: "sub_group_non_uniform_all_equal" = VOTE;
        Elect: "sub_group_elect" = VOTE;
        Broadcast:
            "work_group_broadcast" = WORK_GROUP,
            "sub_group_broadcast" = SUB_GROUP,
            "sub_group_non_uniform_broadcast" = BALLOT,
            "intel_sub_group_broadcast" = INTEL_NARROW;
        BroadcastFirst: "sub_group_broadcast_first" = BALLOT;
    }

    /// A function that gives each work-item of a sub-group the value of another.
    Shuffle {
        Index: "sub_group_shuffle" = SHUFFLE, "intel_sub_group_shuffle" = INTEL_SHUFFLE;
        Xor: "sub_group_shuffle_xor" = SHUFFLE, "intel_sub_group_shuffle_xor" = INTEL_SHUFFLE;
        Up: "sub_group_shuffle_up" = RELATIVE;
        Down: "sub_group_shuffle_down" = RELATIVE;
        Rotate: "sub_group_rotate" = ROTATE;
        ClusteredRotate: "sub_group_clustered_rotate" = ROTATE;
        UpFromPrevious: "intel_sub_group_shuffle_up" = INTEL_SHUFFLE;
        DownFromNext: "intel_sub_group_shuffle_down" = INTEL_SHUFFLE;
        UpOrDefault: "qcom_sub_group_shuffle_up" = QUALCOMM_SHUFFLE;
        DownOrDefault: "qcom_sub_group_shuffle_down" = QUALCOMM_SHUFFLE;
        XorOrDefault: "qcom_sub_group_shuffle_xor" = QUALCOMM_SHUFFLE;
        RotateUpOrDefault: "qcom_sub_group_shuffle_rotate_up" = QUALCOMM_SHUFFLE;
        RotateDownOrDefault: "qcom_sub_group_shuffle_rotate_down" = QUALCOMM_SHUFFLE;
    }

    /// A function that makes or reads a ballot: a `uint4` with a bit for each work-item of a sub-group.
    Ballot {
        Collect: "sub_group_ballot" = BALLOT;
        Inverse: "sub_group_inverse_ballot" = BALLOT;
        BitExtract: "sub_group_ballot_bit_extract" = BALLOT;
        BitCount: "sub_group_ballot_bit_count" = BITS;
        InclusiveScan: "sub_group_ballot_inclusive_scan" = BITS;
        ExclusiveScan: "sub_group_ballot_exclusive_scan" = BITS;
        FindLsb: "sub_group_ballot_find_lsb" = BALLOT;
        FindMsb: "sub_group_ballot_find_msb" = BALLOT;
        EqMask: "get_sub_group_eq_mask" = BITS;
        GeMask: "get_sub_group_ge_mask" = BITS;
        GtMask: "get_sub_group_gt_mask" = BITS;
        LeMask: "get_sub_group_le_mask" = BITS;
        LtMask: "get_sub_group_lt_mask" = BITS;
    }

    /// An access that a whole sub-group makes to a block of a buffer or an image. The name takes a width.
    BlockIo {
        Read:
            "intel_sub_group_block_read" = BLOCK_READ.needs(UNSUFFIXED),
            "intel_sub_group_block_read_uc" = BLOCK_READ.needs(CHARS),
            "intel_sub_group_block_read_us" = BLOCK_READ.needs(SHORTS),
            "intel_sub_group_block_read_ui" = BLOCK_READ.needs(INTS),
            "intel_sub_group_block_read_ul" = BLOCK_READ.needs(LONGS);
        Write:
            "intel_sub_group_block_write" = BLOCK_WRITE.needs(UNSUFFIXED),
            "intel_sub_group_block_write_uc" = BLOCK_WRITE.needs(CHARS),
            "intel_sub_group_block_write_us" = BLOCK_WRITE.needs(SHORTS),
            "intel_sub_group_block_write_ui" = BLOCK_WRITE.needs(INTS),
            "intel_sub_group_block_write_ul" = BLOCK_WRITE.needs(LONGS);
        Prefetch:
            "intel_sub_group_block_prefetch_uc" = PREFETCH,
            "intel_sub_group_block_prefetch_us" = PREFETCH,
            "intel_sub_group_block_prefetch_ui" = PREFETCH,
            "intel_sub_group_block_prefetch_ul" = PREFETCH;
    }

    /// A function without a public specification. A program that has it builds, and a launch that calls it is
    /// reported as unsupported.
    Undocumented {
        Call:
            "qcom_get_physical_sub_group_id" = QUALCOMM,
            "qcom_sub_group_constant_load8" = QUALCOMM,
            "qcom_sub_group_sync" = QUALCOMM;
    }
}

/// A reduction or a scan. A clustered reduction has the size of a cluster as a second argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Fold {
    /// The work-items whose values go into the result of one.
    pub extent: Extent,
    /// How it combines two values.
    pub operator: FoldOperator,
}

/// The work-items whose values a [`Fold`] combines for one of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Extent {
    /// All: `reduce`.
    All,
    /// It and those before it: `scan_inclusive`.
    Inclusive,
    /// Those before it: `scan_exclusive`.
    Exclusive,
}

/// Declares the operators, and the rows `PREFIX_reduce_NAME`, `PREFIX_scan_inclusive_NAME` and
/// `PREFIX_scan_exclusive_NAME` for each prefix. Every operator has a non-uniform and a clustered form.
/// The rows that begin with `__clscope` are not OpenCL C. They serve SPIR-V, which has every operator for whole groups.
macro_rules! folds {
    ($($operator:ident $name:literal, $error:ident $(, $prefix:literal = $properties:expr)*;)+) => {
        /// The last part of a name such as `work_group_reduce_add`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum FoldOperator {
            $(#[doc = concat!("`", $name, "`")] $operator,)+
        }

        impl Fold {
            pub(in crate::builtin) const ROWS: &[Row<Self>] = &[$(
                $(
                    folds!(@row $prefix "_reduce_" $name, All $operator $error $properties),
                    folds!(@row $prefix "_scan_inclusive_" $name, Inclusive $operator $error $properties),
                    folds!(@row $prefix "_scan_exclusive_" $name, Exclusive $operator $error $properties),
                )*
                folds!(@row "sub_group_non_uniform_reduce_" $name, All $operator $error NON_UNIFORM),
                folds!(@row "sub_group_non_uniform_scan_inclusive_" $name, Inclusive $operator $error NON_UNIFORM),
                folds!(@row "sub_group_non_uniform_scan_exclusive_" $name, Exclusive $operator $error NON_UNIFORM),
                folds!(@row "sub_group_clustered_reduce_" $name, All $operator $error CLUSTERED),
            )+];
        }
    };
    (@row $($part:literal)+, $extent:ident $operator:ident $error:ident $properties:expr) => {(
        concat!($($part),+),
        Fold { extent: Extent::$extent, operator: FoldOperator::$operator },
        $properties.error(ErrorBound::$error),
    )};
}

folds! {
    Add "add", EachStepRounded, "work_group" = WORK_GROUP, "sub_group" = SUB_GROUP, "intel_sub_group" = INTEL_NARROW;
    Min "min", CorrectlyRounded, "work_group" = WORK_GROUP, "sub_group" = SUB_GROUP, "intel_sub_group" = INTEL_NARROW;
    Max "max", CorrectlyRounded, "work_group" = WORK_GROUP, "sub_group" = SUB_GROUP, "intel_sub_group" = INTEL_NARROW;
    Mul "mul", EachStepRounded, "__clscope_work_group" = WORK_GROUP, "__clscope_sub_group" = SUB_GROUP;
    And "and", CorrectlyRounded, "__clscope_work_group" = WORK_GROUP, "__clscope_sub_group" = SUB_GROUP;
    Or "or", CorrectlyRounded, "__clscope_work_group" = WORK_GROUP, "__clscope_sub_group" = SUB_GROUP;
    Xor "xor", CorrectlyRounded, "__clscope_work_group" = WORK_GROUP, "__clscope_sub_group" = SUB_GROUP;
    LogicalAnd "logical_and", CorrectlyRounded, "__clscope_work_group" = WORK_GROUP, "__clscope_sub_group" = SUB_GROUP;
    LogicalOr "logical_or", CorrectlyRounded, "__clscope_work_group" = WORK_GROUP, "__clscope_sub_group" = SUB_GROUP;
    LogicalXor "logical_xor", CorrectlyRounded, "__clscope_work_group" = WORK_GROUP, "__clscope_sub_group" = SUB_GROUP;
}
