#pragma once

#include "common/source/applier_log.h"
#include "common/source/postgres/connection.h"

namespace reckon::postgres {

// As ApplierLog::ReadBacklog(), within a transaction. It decodes a temporary copy of the
// subscription's slot, so the slot itself stays free for the subscriber and does not move. The copy
// is gone when this returns, or else once the connection is closed.
absl::StatusOr<BacklogGap> PeekAtSlot(Connection& connection, const BacklogRequest& request,
                                      ChangeVisitor visit, const std::stop_token& stop);

}  // namespace reckon::postgres
