#include "client/check.h"

#include <fmt/format.h>

#include "client/diff/database_pair.h"
#include "common/compare/repair_policy.h"
#include "common/config/config.h"
#include "common/net/certificates.h"
#include "common/protocol/header.h"
#include "common/repair/repair_url.h"
#include "common/source/engine.h"
#include "common/source/topology_text.h"
#include "common/table/captured_table.h"
#include "common/table/heartbeat.h"

namespace reckon {
namespace {

void NoteKey(const std::string& subject, const Layout& layout, Findings& findings) {
  const auto sorted = [](std::vector<std::string> names) {
    std::ranges::sort(names);
    return names;
  };
  if (layout.key_width() == 0) {
    findings.Note(subject,
                  "it has no key, so a changed row shows as one missing and one extra, and each "
                  "read of suspects is a scan");
  } else if (sorted(layout.schema().KeyNames()) != sorted(layout.table().KeyNames())) {
    findings.Note(subject,
                  "its key is not the table's own, so it may repeat, and without an index each "
                  "read of suspects is a scan");
  }
}

absl::Status CheckSide(DatabasePair& databases, Role role, const TableTask& task,
                       Findings& findings, const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const TableName table, task.tables[role]);
  ASSIGN_OR_RETURN(const auto database, databases.database(role).Borrow(stop));
  findings.Enter("the " + NameOf(role));
  findings.Add(task.label + " in the " + NameOf(role), database->Check(table, stop));
  return absl::OkStatus();
}

// What follows from the relation for a comparison and for a repair.
std::string DescribeWaits(const Relation& relation, const WaitPolicy& wait_policy) {
  const bool has_position = relation[kSource].has_position || relation[kTarget].has_position;
  std::string text = DescribeRelation(relation);
  if (!wait_policy.heartbeat.empty()) {
    text += ", and Reckon waits for the heartbeat";
  } else if (relation.lag_is_unknown()) {
    return DescribeUnknownLag(relation);
  } else {
    text += has_position ? ", so Reckon waits for a position in the log"
                         : ", so Reckon lets rows settle if either side is being written to";
  }
  if (!CheckDirection(relation).ok())
    return text + "; the target cannot be repaired from the source";
  if (!CheckWritable(relation, wait_policy, {}).ok()) text += "; a repair needs --assume-drained";
  return text + DescribeMissingGrants(relation);
}

void CheckRelation(DatabasePair& databases, const TableTask& task, Findings& findings) {
  const absl::StatusOr<Relation> relation = databases.Relate(task);
  if (!findings.Require(task.label, relation.status())) return;
  findings.Relate(task.label, DescribeWaits(*relation, task.settings.wait_policy));
  for (const Role role : {kTarget, kSource}) {
    const Inflow& inflow = (*relation)[role];
    if (inflow.may_lag() && !inflow.hindrance.empty())
      findings.Add(task.label,
                   std::vector<Obstacle>{{"the " + NameOf(role) + " " + inflow.hindrance}});
  }
}

void CheckPair(DatabasePair& databases, const TableTask& task, Findings& findings,
               const std::stop_token& stop) {
  const std::string& label = task.label;
  const absl::Status target = CheckSide(databases, kTarget, task, findings, stop);
  const absl::Status source = CheckSide(databases, kSource, task, findings, stop);
  const auto plans = databases.Plan(task);
  const auto usable = [&](Role role, const absl::Status& position_read) {
    return findings.Require(label + " in the " + NameOf(role),
                            position_read.ok() ? plans[role].status() : position_read);
  };
  if (const bool source_usable = usable(kSource, source);
      !usable(kTarget, target) || !source_usable)
    return;
  const auto header = [&](Role role) {
    return MakeHeader({"", plans[role]->layout.schema(), plans[role]->hasher});
  };
  if (findings.Require(label, CheckHeaders(header(kSource), header(kTarget))))
    NoteKey(label, plans[kSource]->layout, findings);
  CheckRelation(databases, task, findings);
}

// A node's peers are not asked, so only its own side of the relation is known.
void NoteInflow(const std::string& subject, const absl::StatusOr<v1::Position>& position,
                Findings& findings) {
  if (!findings.Require(subject, position.status())) return;
  const Inflow inflow = InflowOf(*position);
  std::string text = "the database " + DescribeInflow(inflow.from, kTarget);
  if (inflow.from != Inflow::From::kNothing)
    text += ", so against a peer with no position in common it needs heartbeat, wait_cmd or settle";
  findings.Relate(subject, text + DescribeMissingGrant(inflow, "this database"));
}

// Returns whether there is any point in asking if the dataset's tables can be followed.
// `urls_by_claim` has what the datasets before it take up on their servers.
bool CheckServer(ChangeLog& log, const std::string& subject, const std::string& url,
                 std::map<std::string, std::string>& urls_by_claim, Findings& findings,
                 const std::stop_token& stop) {
  const absl::StatusOr<ServerFindings> server = log.Check(stop);
  if (!findings.Require(subject, server.status())) return false;
  findings.Add(subject + ", to follow it", server->obstacles);
  for (const Obstacle& note : server->notes) findings.Note(subject, note.problem, note.fix);
  if (!server->claim.empty() &&
      urls_by_claim.try_emplace(server->claim, url).first->second != url) {
    findings.Note(subject,
                  "another dataset follows a database of this name under another URL; if it is the "
                  "same one, spell both alike");
  }
  return server->has_stream;
}

absl::StatusOr<std::vector<Obstacle>> CheckFollowing(ChangeLog& log, const TablePlan& plan,
                                                     const std::stop_token& stop) {
  ASSIGN_OR_RETURN(CapturedTable table, CaptureTable(log, plan, /*may_prepare=*/false, stop));
  return std::move(table.obstacles);
}

absl::Status CheckDataset(const Config& config, const std::string& name,
                          const DatasetConfig& dataset,
                          std::map<std::string, std::string>& urls_by_claim, Findings& findings,
                          const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Database> database, OpenDatabase(dataset.url));
  RETURN_IF_ERROR(database->ListTables(stop).status());
  if (!dataset.repair_url.empty()) {
    findings.Require("dataset " + name, repair::OpenRepairUrl(dataset.url, dataset.repair_url,
                                                              {.stop = stop, .only_plans = true})
                                            .status());
  }
  if (!dataset.spec.wait_policy.heartbeat.empty()) {
    DatabasePool pool(dataset.url, 1);
    findings.Require("dataset " + name,
                     ReadHeartbeat(pool, dataset.spec.wait_policy.heartbeat, stop).status());
  }
  const std::unique_ptr<ChangeLog> log =
      dataset.follow
          ? EngineOf(dataset.url).open_change_log(dataset.url, {config.node, config.seed})
          : nullptr;
  const bool has_stream = log != nullptr && CheckServer(*log, "dataset " + name, dataset.url,
                                                        urls_by_claim, findings, stop);
  const auto subject_of = [&](const std::string& label) {
    return fmt::format("{} in dataset {}", label, name);
  };
  const absl::StatusOr<DatasetMembers> members = DatasetMembers::List(dataset, *database, stop);
  if (!dataset.table.empty() && !findings.Require(subject_of(dataset.table), members.status()))
    return absl::OkStatus();
  RETURN_IF_ERROR(members.status());
  ASSIGN_OR_RETURN(const std::vector<std::string> labels, members->CheckedLabels(*database, stop));
  for (const std::string& label : labels) {
    const std::string subject = subject_of(label);
    const absl::StatusOr<TableView> table = members->Find(label);
    if (!findings.Require(subject, table.status()) ||
        !findings.Add(subject, database->Check(table->name, stop)))
      continue;
    const absl::StatusOr<TablePlan> plan =
        members->Plan(label, Hasher(config.seed, dataset.hash), *database, stop);
    if (!findings.Require(subject, plan.status())) continue;
    NoteKey(subject, plan->layout, findings);
    NoteInflow(subject, database->ReadPosition(*table, stop), findings);
    if (has_stream) findings.AddFollowing(subject, CheckFollowing(*log, *plan, stop));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckDatabases(const DiffOptions& options, CheckOutput output,
                            const std::stop_token& stop) {
  Findings findings(output);
  // It says what stands in the way now, and waits for nothing.
  DiffOptions at_once = options;
  at_once.settings.wait_policy.timeout = absl::ZeroDuration();
  DatabasePair databases(at_once, stop);
  const absl::StatusOr<Selection> selection = databases.Select();
  findings.Require("the databases", selection.status());
  for (const TableTask& task : selection.value_or(Selection()).tasks)
    CheckPair(databases, task, findings, stop);
  return findings.Finish();
}

absl::Status CheckConfig(const std::filesystem::path& file, CheckOutput output,
                         const std::stop_token& stop) {
  Findings findings(output);
  const absl::StatusOr<Config> config = LoadConfig(file);
  if (!findings.Require("the config", config.status())) return findings.Finish();
  if (config->tls) findings.Require("the certificates", LoadTlsIdentity(*config->tls).status());
  std::map<std::string, std::string> urls_by_claim;
  std::map<std::string, std::string> first_by_url;
  for (const auto& [name, dataset] : config->datasets) {
    if (dataset.url == kPushUrl) continue;
    findings.Enter("the database of dataset " +
                   first_by_url.try_emplace(dataset.url, name).first->second);
    findings.Require("dataset " + name,
                     CheckDataset(*config, name, dataset, urls_by_claim, findings, stop));
  }
  return findings.Finish();
}

}  // namespace reckon
