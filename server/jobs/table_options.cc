#include "server/jobs/table_options.h"

#include <optional>

#include "common/protocol/messages.h"
#include "common/table/cut_off.h"

namespace reckon {

ComparisonOptions TableOptionsFor(const DatasetConfig& dataset, const v1::ReconcileRequest& request,
                                  const std::string& table, const std::string& target,
                                  const std::stop_token& stop) {
  const TableSpec& spec = dataset.SpecFor(table);
  WaitPolicy waits = spec.wait_policy;
  if (request.has_timeout()) waits.timeout = ToDuration(request.timeout());
  if (request.has_settle()) waits.settle = ToDuration(request.settle());
  const Freshness freshness{ToDuration(request.max_age()),
                            request.has_at() ? std::optional(request.at()) : std::nullopt,
                            waits.timeout};
  ComparisonOptions options{.table = table,
                            .peer = target,
                            .exchange = {request.dataset(), dataset.table.empty() ? table : "",
                                         freshness, StepOf(request.strategy()), request.strong()},
                            .wait_policy = waits,
                            .clock = Clock::Real(stop)};
  if (spec.ignore_newer) {
    options.exchange.terms.ignore_newer = spec.ignore_newer->text();
    options.ignores = NewerThan(*spec.ignore_newer, spec.rules.values);
  }
  return options;
}

}  // namespace reckon
