#include "client/diff/database_pair.h"

#include <algorithm>
#include <set>

#include "common/base/random.h"
#include "common/base/text.h"
#include "common/compare/local_channel.h"
#include "common/source/engine.h"
#include "common/table/dataset_tables.h"
#include "common/table/heartbeat.h"
#include "common/table/scanned_replica.h"

namespace reckon {

DatabasePair::DatabasePair(const DiffOptions& options, const std::stop_token& stop)
    : options_(options),
      stop_(stop),
      hasher_(Random<Seed>(), options.hash),
      pool_(options.memory_bytes, ScratchFolder()),
      databases_{DatabasePool(options.urls[kSource], options.jobs),
                 DatabasePool(options.urls[kTarget], options.jobs)} {}

absl::StatusOr<Selection> DatabasePair::SelectNow(std::span<const JobEntry> entries) {
  std::array<std::vector<TableName>, 2> tables;
  for (const Role role : {kSource, kTarget}) {
    ASSIGN_OR_RETURN(const auto database, Within(NameOf(role), databases_[role].Borrow(stop_)));
    ASSIGN_OR_RETURN(tables[role], Within(NameOf(role), database->ListTables(stop_)));
  }
  return SelectTasks(std::move(tables), options_, entries);
}

absl::StatusOr<Selection> DatabasePair::Select() {
  std::vector<JobEntry> entries;
  if (!options_.job_file.empty()) {
    ASSIGN_OR_RETURN(entries, LoadJobFile(options_.job_file, options_.settings));
  }
  ASSIGN_OR_RETURN(Selection selection, SelectNow(entries));
  // A table that one side lacks may be on its way. One wait serves all tables with the same policy.
  std::vector<WaitPolicy> tried;
  bool waited = false;
  for (const TableTask& task : selection.tasks) {
    const WaitPolicy& wait_policy = task.settings.wait_policy;
    const bool is_paired = task.tables[kSource].ok() && task.tables[kTarget].ok();
    if (is_paired || wait_policy.timeout == absl::ZeroDuration() ||
        std::ranges::count(tried, wait_policy) > 0)
      continue;
    tried.push_back(wait_policy);
    waited = AwaitSchema(wait_policy).value_or(false) || waited;
  }
  if (waited) {
    ASSIGN_OR_RETURN(selection, SelectNow(entries));
  }
  RETURN_IF_ERROR(CheckRules(selection.tasks));
  RETURN_IF_ERROR(CheckHeartbeats(selection.tasks));
  AddHiddenTables(selection);
  tables_at_once_ = std::clamp<uint64_t>(selection.tasks.size(), 1, options_.jobs);
  return selection;
}

absl::StatusOr<bool> DatabasePair::AwaitSchema(const WaitPolicy& wait_policy) {
  const auto open = [&] {
    return OpenSides(Plans{Cancelled(), Cancelled()}, wait_policy, /*scan=*/false);
  };
  return reckon::AwaitSchema(open, OptionsFor("", wait_policy));
}

absl::Status DatabasePair::CheckHeartbeats(std::span<const TableTask> tasks) {
  std::set<std::string> checked = {""};
  for (const TableTask& task : tasks) {
    const std::string& heartbeat = task.settings.wait_policy.heartbeat;
    if (!checked.insert(heartbeat).second) continue;
    for (const Role role : {kSource, kTarget})
      RETURN_IF_ERROR(
          Within(NameOf(role), ReadHeartbeat(databases_[role], heartbeat, stop_).status()));
  }
  return absl::OkStatus();
}

void DatabasePair::AddHiddenTables(Selection& selection) {
  if (!selection.is_by_pattern) return;
  for (const Role role : {kSource, kTarget}) {
    const auto database = databases_[role].Borrow(stop_);
    const absl::Status shown = Within(
        NameOf(role), database.ok() ? (*database)->CheckAllTablesShow(stop_) : database.status());
    if (shown.ok()) continue;
    selection.tasks.push_back({"*", {shown, shown}});
    return;
  }
}

absl::StatusOr<Relation> DatabasePair::Relate(const TableTask& task) {
  const auto read_position = [&](Role role) -> absl::StatusOr<Positions> {
    ASSIGN_OR_RETURN(const auto database, databases_[role].Borrow(stop_));
    ASSIGN_OR_RETURN(const v1::Position position, database->ReadPosition(task.view(role), stop_));
    return Positions{position};
  };
  ASSIGN_OR_RETURN(const Survey survey, Survey::Take([&](Role role) {
                     return Within(NameOf(role), read_position(role));
                   }));
  return reckon::Relate(survey);
}

absl::Status DatabasePair::CheckRules(std::span<const TableTask> tasks) {
  struct RuleScope {
    TableSpec settings;
    std::vector<Schema> schemas;
    // False once a table could not be described. It may be the one with the column, and it will be
    // reported as incomplete anyway.
    bool whole = true;

    std::optional<std::string> unknown() const {
      return whole ? FindUnknownColumn(settings, schemas) : std::nullopt;
    }
  };
  // The command line's rules may be for any table, and an entry's own only for its tables.
  std::map<std::string, RuleScope> scopes = {{"", {options_.settings}}};
  for (const TableTask& task : tasks) {
    RuleScope& own =
        scopes
            .try_emplace(task.entry, RuleScope{WithoutInherited(options_.settings, task.settings)})
            .first->second;
    if (!own.unknown() && !scopes[""].unknown()) continue;
    TableTask plain = task;
    plain.settings.rules = {.key = task.settings.rules.key, .renames = task.settings.rules.renames};
    for (const absl::StatusOr<TablePlan>& plan : Plan(plain)) {
      for (RuleScope* scope : {&own, &scopes[""]}) {
        scope->whole = scope->whole && plan.ok();
        if (plan.ok()) scope->schemas.push_back(plan->layout.table());
      }
    }
  }
  for (const auto& [entry, scope] : scopes) {
    const std::optional<std::string> column = scope.unknown();
    if (column)
      return Fail(Reason::kBadInput, "{} names {}, and no table has such a column",
                  entry.empty() ? "an option" : "[datasets." + entry + "]", Quoted(*column));
  }
  return absl::OkStatus();
}

DatabasePair::Plans DatabasePair::Plan(const TableTask& task) {
  const auto describe = [this](Role role, const TableView& table) -> absl::StatusOr<TableInfo> {
    ASSIGN_OR_RETURN(const auto database, databases_[role].Borrow(stop_));
    return database->Describe(table, stop_);
  };
  return PlanTables(task.tables, task.settings, hasher_, describe);
}

std::shared_ptr<Canceller> DatabasePair::CancellerFor(const Plans& plans) {
  const auto has_key = [](const auto& plan) { return plan.ok() && plan->layout.key_width() > 0; };
  // Whoever chooses the steps of the exchange wants them taken over all rows.
  if (!std::ranges::all_of(plans, has_key) || StepOf(options_.strategy) || options_.strong)
    return nullptr;
  constexpr uint64_t kShareOfMemory = 8;
  Canceller::Limits limits{options_.memory_bytes / kShareOfMemory / tables_at_once_};
  for (const Role role : {kSource, kTarget})
    limits.is_local[role] = EngineOf(options_.urls[role]).path_start != nullptr;
  return std::make_shared<Canceller>(pool_, hasher_, limits);
}

Sides DatabasePair::OpenSides(const Plans& plans, const WaitPolicy& wait_policy, bool scan) {
  const std::shared_ptr<Canceller> canceller = scan ? CancellerFor(plans) : nullptr;
  const auto side = [&](Role role) {
    DatabasePool& database = databases_[role];
    const auto position_of = [&database](TableView table) {
      return [&database, table = std::move(table)](
                 const std::string&, const std::string&,
                 const std::stop_token& stop) -> absl::StatusOr<v1::Position> {
        ASSIGN_OR_RETURN(const auto borrowed, database.Borrow(stop));
        return borrowed->ReadPosition(table, stop);
      };
    };
    ScannedReplica::Scanning scanning{scan, role, canceller};
    const Host host{
        .open = [this, &database, plan = plans[role], scanning](
                    const std::string&, const std::string&, const std::stop_token& stop) mutable
        -> absl::StatusOr<std::unique_ptr<Replica>> {
          RETURN_IF_ERROR(plan.status());
          // The canceller goes with it, so that its memory is free once both scans have ended.
          return std::make_unique<ScannedReplica>(database, *plan, pool_, std::move(scanning),
                                                  stop);
        },
        .read_position = position_of(plans[role].ok() ? plans[role]->table : TableView()),
        .read_heartbeat =
            [&database, heartbeat = wait_policy.heartbeat](const std::string&, const std::string&,
                                                           const std::stop_token& stop) {
              return ReadHeartbeat(database, heartbeat, stop);
            },
        .read_whole_position = position_of(EveryTable())};
    // The report counts what would travel if the target were a peer.
    return Side(NameOf(role), OpenLocalChannel(host, /*metered=*/role == kTarget, stop_));
  };
  return {side(kSource), side(kTarget)};
}

ComparisonOptions DatabasePair::OptionsFor(const std::string& label,
                                           const WaitPolicy& wait_policy) const {
  return {.table = label,
          .exchange = {.strategy = StepOf(options_.strategy), .strong = options_.strong},
          .wait_policy = wait_policy,
          .clock = Clock::Real(stop_),
          .max_listed_rows = options_.limit,
          .lists_values = options_.lists_values,
          .appliers = appliers_};
}

}  // namespace reckon
