//! The learners and the training loop of maxent.
