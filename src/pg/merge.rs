//! Which branch of a MERGE a row has taken. A trigger is told only the columns that any of the branches sets.

use pgrx::pg_sys::{self, EState, MergeActionState, NodeTag, ResultRelInfo, TriggerData};

use super::relation::cells;

/// The columns that the row's branch sets. None unless a BEFORE UPDATE trigger is firing for a MERGE.
pub(super) fn columns_set(trigger: &TriggerData) -> Option<Vec<i32>> {
    // SAFETY: the executor that fires the trigger is running, so its state is whole. Each list has the type given.
    unsafe {
        let targets = pointers::<ResultRelInfo>(executor_of(trigger)?.es_opened_result_relations);
        let target = targets.into_iter().find(|target| target.ri_TrigOldSlot == trigger.tg_trigslot)?;
        let action = branch_taken(target)?.mas_action.as_ref()?;
        Some(cells(action.updateColnos).iter().map(|cell| cell.int_value).collect())
    }
}

/// Nothing that a trigger is given points to its executor. But the old row's slot names the executor's memory context,
/// whose first block follows its header, and `CreateExecutorState` puts the state at the start of that block.
///
/// # Safety
/// The trigger must be firing.
unsafe fn executor_of(trigger: &TriggerData) -> Option<&EState> {
    /// The headers take about 250 bytes, and the block has 8 kB.
    const FARTHEST: usize = 512;
    // SAFETY: a context of this kind and name was made with that block, so every read is within one allocation.
    unsafe {
        let context = trigger.tg_trigslot.as_ref()?.tts_mcxt;
        if (*context).type_ != NodeTag::T_AllocSetContext
            || std::ffi::CStr::from_ptr((*context).name) != c"ExecutorState"
        {
            return None;
        }
        let mut places = (0..FARTHEST).step_by(align_of::<EState>()).map(|at| context.byte_add(at).cast::<EState>());
        places.find(|at| *at.cast::<u32>() == NodeTag::T_EState as u32 && (**at).es_query_cxt == context)?.as_ref()
    }
}

/// The executor has just tried the branches in order, and each condition still has its result.
///
/// # Safety
/// The executor must be updating a row of `target`.
#[cfg(any(feature = "pg15", feature = "pg16"))]
unsafe fn branch_taken(target: &ResultRelInfo) -> Option<&MergeActionState> {
    // SAFETY: the list has that type, and a branch without a condition has a null one.
    unsafe {
        let is_met =
            |branch: &&MergeActionState| branch.mas_whenqual.as_ref().is_none_or(|it| it.resvalue.value() != 0);
        pointers(target.ri_matchedMergeAction).into_iter().find(is_met)
    }
}

/// # Safety
/// The executor must be updating a row of `target`.
#[cfg(not(any(feature = "pg15", feature = "pg16")))]
unsafe fn branch_taken(target: &ResultRelInfo) -> Option<&MergeActionState> {
    // SAFETY: the lists have that type, and the parent of a branch's projection is the node that runs the MERGE.
    unsafe {
        let mut branches = target.ri_MergeActions.into_iter().flat_map(|list| pointers::<MergeActionState>(list));
        let node = branches.find_map(|branch| branch.mas_proj.as_ref())?.pi_state.parent;
        node.cast::<pg_sys::ModifyTableState>().as_ref()?.mt_merge_action.as_ref()
    }
}

/// # Safety
/// `list` must be null, or a list of pointers to `T`.
unsafe fn pointers<'a, T>(list: *const pg_sys::List) -> Vec<&'a T> {
    // SAFETY: as the caller promised.
    unsafe { cells(list).iter().filter_map(|cell| cell.ptr_value.cast::<T>().as_ref()).collect() }
}
