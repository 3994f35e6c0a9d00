//! Who is away, and what needs an operator.

use axum::Json;

use super::Reply;
use super::extract::{Bearer, Body};
use crate::wire::{AlertList, Away, AwayRequest};

/// Say whether you are away
#[utoipa::path(get, path = "/v1/me/away", responses((status = 200, description = "Until when", body = Away)))]
pub async fn away(Bearer(service, caller): Bearer) -> Reply<Away> {
    Ok(Json(Away { until: service.staffing.away_until(&caller.actor).await? }))
}

/// Stop being called on for a while
#[utoipa::path(put, path = "/v1/me/away", request_body = AwayRequest,
    responses((status = 200, description = "Until when", body = Away)))]
pub async fn go_away(Bearer(service, caller): Bearer, Body(request): Body<AwayRequest>) -> Reply<Away> {
    Ok(Json(Away { until: Some(service.staffing.go_away(&caller, &request.until, None).await?) }))
}

/// Be called on again
#[utoipa::path(delete, path = "/v1/me/away", responses((status = 200, description = "Not away", body = Away)))]
pub async fn come_back(Bearer(service, caller): Bearer) -> Reply<Away> {
    service.staffing.come_back(&caller).await?;
    Ok(Json(Away { until: None }))
}

/// List what needs an operator, as an admin or an auditor
#[utoipa::path(get, path = "/v1/alerts", responses((status = 200, description = "The open alerts", body = AlertList)))]
pub async fn alerts(Bearer(service, caller): Bearer) -> Reply<AlertList> {
    Ok(Json(AlertList { alerts: service.alerting.open_alerts(&caller).await? }))
}
