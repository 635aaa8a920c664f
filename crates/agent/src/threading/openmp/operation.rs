//! What OpenMP's events are called, and which of them the user chose.

use crate::calls::Plan;
use crate::{choices, threading};
use spanwise_wire::selection::Domain;
use std::sync::OnceLock;

macro_rules! operations {
    ($($variant:ident $name:literal)*) => {
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub enum Operation { $($variant,)* }

        const NAMES: &[&str] = &[$($name),*];
    };
}

operations! {
    Parallel "omp_parallel"
    Teams "omp_teams"
    ImplicitTask "omp_implicit_task"
    Task "omp_task"

    Loop "omp_loop"
    Sections "omp_sections"
    Single "omp_single"
    SingleOther "omp_single_other"
    Workshare "omp_workshare"
    Distribute "omp_distribute"
    Taskloop "omp_taskloop"
    Scope "omp_scope"
    Masked "omp_masked"

    Barrier "omp_barrier"
    ImplicitBarrier "omp_implicit_barrier"
    Taskwait "omp_taskwait"
    Taskgroup "omp_taskgroup"
    TaskgroupWait "omp_taskgroup_wait"
    Reduction "omp_reduction"

    LockWait "omp_lock_wait"
    Lock "omp_lock"
    CriticalWait "omp_critical_wait"
    Critical "omp_critical"
    AtomicWait "omp_atomic_wait"
    Atomic "omp_atomic"
    OrderedWait "omp_ordered_wait"
    Ordered "omp_ordered"

    Target "omp_target"
    TargetEnterData "omp_target_enter_data"
    TargetExitData "omp_target_exit_data"
    TargetUpdate "omp_target_update"
    TargetSubmit "omp_target_submit"
    TargetAlloc "omp_target_alloc"
    TargetToDevice "omp_target_to_device"
    TargetFromDevice "omp_target_from_device"
    TargetFree "omp_target_free"
    TargetDataOther "omp_target_data_other"

    ThreadBegin "omp_thread_begin"
    ThreadEnd "omp_thread_end"
    TaskCreate "omp_task_create"
    TaskSchedule "omp_task_schedule"
    Depend "omp_depend"
    TaskDependence "omp_task_dependence"
    Dispatch "omp_dispatch"
    Flush "omp_flush"
    Cancel "omp_cancel"
    Error "omp_error"
    LockInit "omp_lock_init"
    LockDestroy "omp_lock_destroy"
    LockTest "omp_lock_test"
    DeviceInitialize "omp_device_initialize"
    DeviceFinalize "omp_device_finalize"
    DeviceLoad "omp_device_load"
    DeviceUnload "omp_device_unload"
}

static PLANS: OnceLock<Vec<Plan>> = OnceLock::new();

/// Whether a recorder is capturing this process, and wants any operation.
pub fn any_is_chosen() -> bool {
    choices::get().is_some_and(|choices| {
        let plan = |name: &&'static str| threading::plan(Domain::OpenMp, name.as_bytes(), choices);
        PLANS.get_or_init(|| NAMES.iter().map(plan).collect()).iter().any(|plan| plan.is_recorded)
    })
}

impl Operation {
    /// `None` if it is not recorded.
    pub fn plan(self) -> Option<&'static Plan> {
        PLANS.get()?.get(self as usize).filter(|plan| plan.is_recorded)
    }

    /// No barrier and no other of these can be directly inside one.
    pub fn shares_work(self) -> bool {
        use Operation::*;
        matches!(self, Loop | Sections | Single | SingleOther | Workshare | Distribute)
    }

    pub fn is_barrier(self) -> bool {
        matches!(self, Self::Barrier | Self::ImplicitBarrier)
    }

    /// Nothing can be inside one.
    pub fn waits_for_lock(self) -> bool {
        matches!(self, Self::LockWait | Self::CriticalWait | Self::AtomicWait | Self::OrderedWait)
    }

    /// Whether it is sure to end on the thread where it began, whatever tasks have run in between.
    pub fn stays_on_its_thread(self) -> bool {
        use Operation::*;
        self.is_barrier()
            || matches!(self, Parallel | Teams | ImplicitTask | Taskwait | TaskgroupWait)
    }
}
