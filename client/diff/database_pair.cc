#include "client/diff/database_pair.h"

#include <algorithm>
#include <set>

#include "common/base/random.h"
#include "common/base/text.h"
#include "common/compare/local_channel.h"
#include "common/source/engine.h"
#include "common/table/heartbeat.h"
#include "common/table/scanned_replica.h"

namespace reckon {
namespace {

// What an entry says of columns, less what it has from the command line.
TableSettings Beyond(const TableSettings& general, TableSettings entry) {
  std::erase_if(entry.rules.types,
                [&](const auto& rule) { return general.rules.types.contains(rule.first); });
  for (const std::string& column : general.rules.exclude) std::erase(entry.rules.exclude, column);
  if (entry.ignore_newer == general.ignore_newer) entry.ignore_newer.reset();
  return entry;
}

}  // namespace

DatabasePair::DatabasePair(const DiffOptions& options, const std::stop_token& stop)
    : options_(options),
      stop_(stop),
      hasher_(Random<Seed>(), options.hash),
      pool_(options.memory_bytes, SpillFolder()),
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
  // A table that one side lacks may be on its way. Tables that wait alike wait together.
  std::vector<WaitPolicy> tried;
  bool waited = false;
  for (const TableTask& task : selection.tasks) {
    const WaitPolicy& wait_policy = task.settings.wait_policy;
    const bool is_paired = task.tables[kSource].ok() && task.tables[kTarget].ok();
    if (is_paired || wait_policy.timeout == absl::ZeroDuration() ||
        std::ranges::count(tried, wait_policy) > 0)
      continue;
    tried.push_back(wait_policy);
    const auto open = [&] {
      return OpenSides(Plans{Cancelled(), Cancelled()}, wait_policy, /*scan=*/false);
    };
    waited = AwaitSchema(open, OptionsFor("", wait_policy)).value_or(false) || waited;
  }
  if (waited) {
    ASSIGN_OR_RETURN(selection, SelectNow(entries));
  }
  RETURN_IF_ERROR(CheckRules(selection.tasks));
  RETURN_IF_ERROR(CheckHeartbeats(selection.tasks));
  AddHiddenTables(selection);
  return selection;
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
  const auto locate = [&](Role role) -> absl::StatusOr<Positions> {
    ASSIGN_OR_RETURN(const auto database, databases_[role].Borrow(stop_));
    ASSIGN_OR_RETURN(const v1::Position position, database->ReadPosition(task.view(role), stop_));
    return Positions{position};
  };
  ASSIGN_OR_RETURN(const Survey survey,
                   Survey::Take([&](Role role) { return Within(NameOf(role), locate(role)); }));
  return reckon::Relate(survey);
}

absl::Status DatabasePair::CheckRules(std::span<const TableTask> tasks) {
  struct RuleScope {
    TableSettings settings;
    std::vector<Schema> schemas;
    // A table that cannot be read will be incomplete, and may be the one with the column.
    bool whole = true;

    std::optional<std::string> unknown() const {
      Rules rules = settings.rules;
      if (settings.ignore_newer) rules.exclude.push_back(settings.ignore_newer->column);
      return whole ? FindUnknownColumn(rules, schemas) : std::nullopt;
    }
  };
  // The command line's rules may be for any table, and an entry's own only for its tables.
  std::map<std::string, RuleScope> scopes = {{"", {options_.settings}}};
  for (const TableTask& task : tasks) {
    RuleScope& own =
        scopes.try_emplace(task.entry, RuleScope{Beyond(options_.settings, task.settings)})
            .first->second;
    if (!own.unknown() && !scopes[""].unknown()) continue;
    TableTask plain = task;
    plain.settings.rules = {.key = task.settings.rules.key, .renames = task.settings.rules.renames};
    for (const absl::StatusOr<TablePlan>& plan : Plan(plain)) {
      for (RuleScope* scope : {&own, &scopes[""]}) {
        scope->whole = scope->whole && plan.ok();
        if (plan.ok()) scope->schemas.push_back(plan->layout.schema());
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

absl::StatusOr<TableInfo> DatabasePair::Describe(Role role, const TableView& table) {
  ASSIGN_OR_RETURN(const auto database, databases_[role].Borrow(stop_));
  return database->Describe(table, stop_);
}

DatabasePair::Plans DatabasePair::Plan(const TableTask& task) {
  std::array tables = {task.view(kSource), task.view(kTarget)};
  std::array<absl::StatusOr<TableInfo>, 2> infos;
  Rules rules = task.settings.rules;
  // A file finds its header by the key, which may be the other side's.
  const Role first = EngineOf(options_.urls[kSource]).is_file ? kTarget : kSource;
  for (const Role role : {first, Other(first)}) {
    Rules known = rules;
    if (known.key.empty() && infos[first].ok())
      known.key = AgreeOnRules(infos[first]->schema, {}, rules).key;
    ReadOptions& options = tables[role].options;
    options.header_columns = HeaderColumns(known);
    if (infos[first].ok() && !options.against_file) {
      for (const Column& column : infos[first]->schema.columns)
        options.known_columns.push_back(column.name);
    }
    infos[role] =
        task.tables[role].ok() ? Describe(role, tables[role]) : task.tables[role].status();
  }
  if (infos[kSource].ok() && infos[kTarget].ok()) {
    for (const auto& [from, to] : rules.renames) {
      const auto has_both = [&, &from = from, &to = to](const auto& info) {
        return info->schema.Find(from) && info->schema.Find(to);
      };
      if (!std::ranges::all_of(infos, has_both)) continue;
      const absl::Status void_rename = Fail(
          Reason::kBadInput, "{} cannot be renamed, since both sides also have {}; use a query",
          Quoted(from), Quoted(to));
      return {void_rename, void_rename};
    }
    rules = AgreeOnRules(infos[kSource]->schema, infos[kTarget]->schema, rules);
  }
  const auto plan = [&](Role role) -> absl::StatusOr<TablePlan> {
    RETURN_IF_ERROR(infos[role].status());
    ASSIGN_OR_RETURN(Layout layout, Layout::Make(infos[role]->schema, rules));
    return TablePlan{tables[role],
                     std::move(layout),
                     hasher_,
                     infos[role]->estimated_rows,
                     infos[role]->write_mark,
                     task.settings.pace};
  };
  return {plan(kSource), plan(kTarget)};
}

Sides DatabasePair::OpenSides(const Plans& plans, const WaitPolicy& wait_policy, bool scan) {
  const auto side = [&](Role role) {
    DatabasePool& database = databases_[role];
    const Host host{
        .open = [this, &database, plan = plans[role], scan](
                    const std::string&, const std::string&,
                    std::stop_token stop) -> absl::StatusOr<std::unique_ptr<Replica>> {
          RETURN_IF_ERROR(plan.status());
          return std::make_unique<ScannedReplica>(database, *plan, pool_, scan, std::move(stop));
        },
        .locate = [&database, table = plans[role].ok() ? plans[role]->table : TableView()](
                      const std::string&, const std::string&,
                      const std::stop_token& stop) -> absl::StatusOr<v1::Position> {
          ASSIGN_OR_RETURN(const auto borrowed, database.Borrow(stop));
          return borrowed->ReadPosition(table, stop);
        },
        .read_heartbeat =
            [&database, heartbeat = wait_policy.heartbeat](const std::string&, const std::string&,
                                                           const std::stop_token& stop) {
              return ReadHeartbeat(database, heartbeat, stop);
            }};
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
          .appliers = appliers_};
}

}  // namespace reckon
