//! Everything that changes a gate after it has opened.

use axum::Json;

use super::Reply;
use super::extract::{Body, OnGate};
use super::gates::{GateReply, reply};
use crate::gate::{Ballot, Shown};
use crate::wire::{
    AnswerRequest, ApproveRequest, BreakGlassRequest, ClaimRequest, Claimed, ExtendRequest, GateView,
    RejectRequest, ReportRequest, ResolveRequest, ReviewRequest, UndoRequest, WithdrawRequest,
};

/// Approve, with or without edits
#[utoipa::path(post, path = "/v1/gates/{id}/approve", params(("id" = String, Path)), request_body = ApproveRequest,
    responses((status = 200, description = "The gate", body = GateView)))]
pub async fn approve(OnGate(service, caller, id): OnGate, Body(request): Body<ApproveRequest>) -> GateReply {
    let ApproveRequest { digest, comment, input, r#override } = request;
    let ballot = Ballot::Approve { shown: Shown::Digest(digest), comment, edits: input };
    let changed = service.decisions.decide(&caller, &id, ballot, r#override).await;
    reply(&service, &caller, changed).await
}

/// Reject, or say no
#[utoipa::path(post, path = "/v1/gates/{id}/reject", params(("id" = String, Path)), request_body = Option<RejectRequest>,
    responses((status = 200, description = "The gate", body = GateView)))]
pub async fn reject(OnGate(service, caller, id): OnGate, Body(request): Body<RejectRequest>) -> GateReply {
    let ballot = Ballot::Reject { shown: None, comment: request.comment };
    let changed = service.decisions.decide(&caller, &id, ballot, request.r#override).await;
    reply(&service, &caller, changed).await
}

/// Answer a gate's questions
#[utoipa::path(post, path = "/v1/gates/{id}/answer", params(("id" = String, Path)), request_body = AnswerRequest,
    responses((status = 200, description = "The gate", body = GateView)))]
pub async fn answer(OnGate(service, caller, id): OnGate, Body(request): Body<AnswerRequest>) -> GateReply {
    let answers = request.answers.into_iter().map(|(id, given)| (id, given.into())).collect();
    let changed =
        service.decisions.decide(&caller, &id, Ballot::Answer { answers }, request.r#override).await;
    reply(&service, &caller, changed).await
}

/// Withdraw a gate that is not yet claimed
#[utoipa::path(post, path = "/v1/gates/{id}/withdraw", params(("id" = String, Path)), request_body = Option<WithdrawRequest>,
    responses((status = 200, description = "The gate", body = GateView)))]
pub async fn withdraw(OnGate(service, caller, id): OnGate, Body(body): Body<WithdrawRequest>) -> GateReply {
    let changed = service.decisions.withdraw(&caller, &id, body.comment).await;
    reply(&service, &caller, changed).await
}

/// Stop a veto window, so that the gate waits for people
///
/// The start of the gate's id is enough, since a list cannot find the rest while Slack's directory is down.
#[utoipa::path(post, path = "/v1/gates/{id}/hold", params(("id" = String, Path)),
    responses((status = 200, description = "The gate", body = GateView)))]
pub async fn hold(OnGate(service, caller, id): OnGate) -> GateReply {
    let id = service.decisions.counting_down(id.as_str()).await?.unwrap_or(id);
    let held = async {
        service.decisions.stop_window(&caller, &id).await?;
        service.reading.gate(&caller, &id).await
    };
    reply(&service, &caller, held.await).await
}

/// Stop reminders and escalation
#[utoipa::path(post, path = "/v1/gates/{id}/park", params(("id" = String, Path)),
    responses((status = 200, description = "The gate", body = GateView)))]
pub async fn park(OnGate(service, caller, id): OnGate) -> GateReply {
    let changed = service.decisions.park(&caller, &id, true).await;
    reply(&service, &caller, changed).await
}

/// Resume reminders and escalation
#[utoipa::path(post, path = "/v1/gates/{id}/unpark", params(("id" = String, Path)),
    responses((status = 200, description = "The gate", body = GateView)))]
pub async fn unpark(OnGate(service, caller, id): OnGate) -> GateReply {
    let changed = service.decisions.park(&caller, &id, false).await;
    reply(&service, &caller, changed).await
}

/// Give people more time to decide, as an approver
#[utoipa::path(post, path = "/v1/gates/{id}/extend", params(("id" = String, Path)), request_body = Option<ExtendRequest>,
    responses((status = 200, description = "The gate", body = GateView)))]
pub async fn extend(OnGate(service, caller, id): OnGate, Body(request): Body<ExtendRequest>) -> GateReply {
    let changed = service.decisions.extend(&caller, &id, request.by.as_deref()).await;
    reply(&service, &caller, changed).await
}

/// Approve alone in an emergency, as one of the kind's `break_glass`
#[utoipa::path(post, path = "/v1/gates/{id}/break-glass", params(("id" = String, Path)), request_body = BreakGlassRequest,
    responses((status = 200, description = "The gate", body = GateView)))]
pub async fn break_glass(
    OnGate(service, caller, id): OnGate,
    Body(request): Body<BreakGlassRequest>,
) -> GateReply {
    let ballot = Ballot::BreakGlass { shown: Shown::Digest(request.digest), reason: request.reason };
    let changed = service.decisions.decide(&caller, &id, ballot, false).await;
    reply(&service, &caller, changed).await
}

/// Review the breaking of a gate's glass, as an approver who took no part
#[utoipa::path(post, path = "/v1/gates/{id}/review", params(("id" = String, Path)), request_body = Option<ReviewRequest>,
    responses((status = 200, description = "The gate", body = GateView)))]
pub async fn review(OnGate(service, caller, id): OnGate, Body(request): Body<ReviewRequest>) -> GateReply {
    let changed = service.decisions.review_emergency(&caller, &id, request.comment.as_deref()).await;
    reply(&service, &caller, changed).await
}

/// Claim an approved gate, once, to perform it yourself
#[utoipa::path(post, path = "/v1/gates/{id}/claim", params(("id" = String, Path)), request_body = ClaimRequest,
    responses((status = 200, description = "The gate", body = Claimed)))]
pub async fn claim(OnGate(service, caller, id): OnGate, Body(request): Body<ClaimRequest>) -> Reply<Claimed> {
    let claimed = service.claims.claim(&caller, &id, &request.digest).await;
    let claim_token = claimed.as_ref().map(|(_, token)| token.clone()).unwrap_or_default();
    let Json(gate) = reply(&service, &caller, claimed.map(|(gate, _)| gate)).await?;
    Ok(Json(Claimed { gate, claim_token }))
}

/// Report what came of a claim
#[utoipa::path(post, path = "/v1/gates/{id}/report", params(("id" = String, Path)), request_body = ReportRequest,
    responses((status = 200, description = "The gate", body = GateView)))]
pub async fn report(OnGate(service, caller, id): OnGate, Body(request): Body<ReportRequest>) -> GateReply {
    let changed = service.claims.report(&caller, &id, request).await;
    reply(&service, &caller, changed).await
}

/// Give an admin's finding on an unknown outcome, or on a failure that may have acted
#[utoipa::path(post, path = "/v1/gates/{id}/resolve", params(("id" = String, Path)), request_body = ResolveRequest,
    responses((status = 200, description = "The gate", body = GateView)))]
pub async fn resolve(OnGate(service, caller, id): OnGate, Body(request): Body<ResolveRequest>) -> GateReply {
    let changed = service.claims.resolve(&caller, &id, request).await;
    reply(&service, &caller, changed).await
}

/// End a grant now, or record that it was taken back by hand
///
/// The undo is then due, and is sent within moments. Repeat freely: a grant that has ended is returned as it is.
#[utoipa::path(post, path = "/v1/gates/{id}/undo", params(("id" = String, Path)), request_body = Option<UndoRequest>,
    responses((status = 200, description = "The gate", body = GateView)))]
pub async fn undo(OnGate(service, caller, id): OnGate, Body(request): Body<UndoRequest>) -> GateReply {
    let changed = service.grants.end(&caller, &id, &request).await;
    reply(&service, &caller, changed).await
}
