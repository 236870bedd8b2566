#pragma once

#include <stop_token>
#include <string>

#include "common/compare/comparison.h"
#include "common/config/config.h"
#include "reckon/v1/admin.pb.h"

namespace reckon {

// How a job compares one table on one target: by the table's settings, except where the request
// gives its own. The state may be as old as the request's `max_age`, and none if it gives none.
ComparisonOptions TableOptionsFor(const DatasetConfig& dataset, const v1::ReconcileRequest& request,
                                  const std::string& table, const std::string& target,
                                  const std::stop_token& stop);

}  // namespace reckon
