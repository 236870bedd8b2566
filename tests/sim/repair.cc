#include "tests/sim/repair.h"

#include "common/compare/evidence.h"
#include "common/compare/lag_watcher.h"
#include "common/compare/repair_policy.h"
#include "tests/sim/judge.h"
#include "tests/support/in_memory.h"

namespace reckon::sim {
namespace {

constexpr absl::Duration kSourceWriterWait = absl::Milliseconds(50);

bool IsAsFound(const CurrentRow& now, const CurrentRow& found) {
  return !now.unsteady && now.copies == found.copies && now.fingerprint == found.fingerprint &&
         now.version == found.version;
}

// One transaction. Returns whether it committed.
bool WriteRow(const RepairScene& scene, Sides& sides, const Relation& relation,
              const Finding& finding) {
  const auto id = static_cast<int>(IdOf(finding.key));
  const Node target = Peer(scene.source);
  const auto holds = [&](Role role, absl::Duration writer_wait) {
    const absl::StatusOr<CurrentRow> row =
        scene.stage.ReadRow(role == kSource ? scene.source : target, finding.key, writer_wait);
    return row.ok() && IsAsFound(*row, finding.rows[role]);
  };
  scene.world.Lock();
  const bool commits =
      holds(kTarget, {}) && !scene.world.IsBeingWritten(target, id) &&
      AwaitSourceOfRepair(sides, scene.options, relation).ok() &&
      (scene.setup.breach == Breach::kRepairSkipsSource || holds(kSource, kSourceWriterWait));
  scene.world.Release(target, id, commits ? std::optional(finding.content) : std::nullopt);
  return commits;
}

}  // namespace

Finding Finding::Of(const Evidence& evidence, const std::array<CurrentRow, 2>& rows) {
  Finding finding{evidence.key(), rows};
  if (rows[kSource].copies > 0)
    finding.content = std::stoi(std::string(SplitValues(rows[kSource].values).back().payload));
  for (CurrentRow& row : finding.rows) row.values = {};
  return finding;
}

std::string Repair(const RepairScene& scene, const v1::Summary& summary,
                   const std::vector<Finding>& findings, Tally& tally) {
  if (findings.empty()) return "";
  World& world = scene.world;
  const Node target = Peer(scene.source);
  Sides sides{scene.stage.OpenSide(scene.source), scene.stage.OpenSide(target)};
  LagWatcher watcher(sides.source, sides.target, {}, scene.options.clock, *scene.options.appliers);
  absl::Status allowed = watcher.Relate();
  if (allowed.ok()) allowed = CheckWritable(watcher.relation(), scene.options.wait_policy, summary);
  ++tally[allowed.ok() ? "repair allowed" : "repair refused"];
  std::vector<int> written;
  for (const Finding& finding : findings) {
    if (!allowed.ok() || !WriteRow(scene, sides, watcher.relation(), finding)) continue;
    ++tally["repaired rows"];
    const auto id = static_cast<int>(IdOf(finding.key));
    if (!world.Replicates(target)) return fmt::format("the repair wrote row {} on the primary", id);
    // Without versions, a row that changes and changes back looks as it did.
    const bool has_version = finding.rows[kSource].version != 0;
    if (has_version || world.unseen_values(id) == 0) written.push_back(id);
  }
  world.Calm();
  for (const int id : written) {
    if (world.conflicts().contains(id))
      return fmt::format("the repair of row {} stopped replication", id);
    if (world.Read(target, id).content != Unrepaired(world, scene.source, id))
      return fmt::format("the repair left row {} wrong", id);
  }
  return "";
}

}  // namespace reckon::sim
