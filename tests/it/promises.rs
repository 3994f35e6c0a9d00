//! The promises on the guarantees page, one module each. That a requester's words release nothing is tested
//! with the rules.

mod a_true_record;
mod at_most_once;
mod durable;
mod fail_closed;
mod one_decision;
mod slack_catches_up;
mod the_credential_says_who_you_are;
mod too_late_is_no;
mod what_was_shown_is_what_runs;
