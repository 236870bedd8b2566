#pragma once

#include <absl/functional/function_ref.h>

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "common/compare/applier_history.h"
#include "common/compare/stopped_replication.h"
#include "common/compare/wait_policy.h"
#include "common/protocol/exchange.h"
#include "common/report/report.h"

namespace reckon {

class Evidence;

// Takes a row that was read and differs, with each side's last read of it by Role.
using RowObserver = std::function<absl::Status(const Schema&, const Evidence&,
                                               const std::array<CurrentRow, 2>&, bool settled)>;

struct ComparisonOptions {
  // What the report calls the table and the target.
  std::string table;
  std::string peer;
  ExchangeOptions exchange;
  WaitPolicy wait_policy;
  Clock clock;
  // Suspects to confirm beside those that the exchange finds.
  std::vector<Suspect> more_suspects;
  // Takes a canonical row. A suspect is dropped if this holds for any read of it.
  std::function<absl::StatusOr<bool>(const Schema&, std::string_view row)> ignores;
  // The sink gets this many rows at most. The others are only counted.
  uint64_t max_listed_rows = UINT64_MAX;
  // Otherwise the columns in which a listed row differs are only named.
  bool lists_values = true;
  // While neither side is written to, suspects are confirmed this many at a time. It is the fewest
  // for which a table without an index is copied once, and not scanned for each batch.
  size_t quiet_batch_rows = 100'000;
  // Is called before each row is reported.
  RowObserver on_row;
  // Is called after the table's rows, if the comparison ends as kReplicationStopped and has looked
  // for the rows that block the applier.
  std::function<void(const StoppedReplication&)> on_stopped;
  // The tables of one run should share it, so that only one of them waits to learn of a stop.
  std::shared_ptr<ApplierHistory> appliers = std::make_shared<ApplierHistory>();
};

struct Sides {
  Side source;
  Side target;

  Side& operator[](Role role) { return role == kSource ? source : target; }
};

// Each call gives fresh sides, which see their tables as they are then.
using SideOpener = absl::FunctionRef<absl::StatusOr<Sides>()>;

// One whole comparison of one table: exchange, confirm, report. Progress and rows go to `sink`.
// Whatever goes wrong ends up in the summary, as "incomplete". If the schemas differ, it waits for
// the target and tries once more.
v1::Summary CompareTable(SideOpener open, const ComparisonOptions& options, PagePool& pool,
                         const EventSink& sink);

// Waits for a change of schema that may be on its way. Returns false if no way to wait is known.
absl::StatusOr<bool> AwaitSchema(SideOpener open, const ComparisonOptions& options);

// Nothing for STRATEGY_UNSPECIFIED.
std::optional<Step> StepOf(v1::Strategy strategy);

}  // namespace reckon
