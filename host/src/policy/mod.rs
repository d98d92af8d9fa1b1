//! Decides what a call may do, from the configuration alone.
//!
//! Nothing that a plugin or the model says can widen a grant. This module runs nothing and
//! remembers nothing: what a thread has done so far is handed to it. Its one change to the disk is
//! to make a writable folder that is missing, since only then is its real path known.

mod admitted;
mod condition;
mod folder;
mod grants;
pub(crate) mod needs;
mod origin;
mod overlap;
mod rules;

pub(crate) use admitted::{Admitted, Allowed};
pub(crate) use folder::NarrowedFolder;
pub(crate) use grants::Grants;
pub(crate) use origin::{Reach, grant_for, is_public, is_safe};
pub(crate) use overlap::{Protected, check_overlaps, real_path};
pub(crate) use rules::{Circumstances, Question, Refusal, Rules};
