#pragma once

#include <stop_token>

#include "common/table/table_reader.h"
#include "reckon/v1/peer.pb.h"

namespace reckon {

// Answers a question about stopped replication for one table, in terms of its canonical rows. The
// question may come from a peer, so without `share_values` the answer shows nothing but keys.
absl::StatusOr<v1::Diagnosis> DiagnoseStop(Database& database, const TablePlan& plan,
                                           const v1::Diagnose& question, bool share_values,
                                           const std::stop_token& stop);

}  // namespace reckon
