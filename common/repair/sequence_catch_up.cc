#include "common/repair/sequence_catch_up.h"

#include <map>

#include "common/catalog/inspection.h"
#include "common/catalog/sequences.h"
#include "common/repair/sequences.h"

namespace reckon::repair {
namespace {

constexpr CatalogParts kParts{.sequences = true};

absl::StatusOr<std::vector<SequenceMove>> PlanMoves(const std::array<v1::Catalog, 2>& catalogs,
                                                    const Target& target,
                                                    const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const auto database, target.database.Borrow(stop));
  std::vector<SequenceMove> moves;
  for (const SequenceGoal& goal : FindSequenceGoals(catalogs[kSource], catalogs[kTarget])) {
    moves.push_back({goal.sequence->name(), goal.past,
                     database->catalog_reader()->MoveSql(*goal.sequence, goal.value)});
  }
  return moves;
}

// Takes each sequence's position from a new reading, and leaves its keys as they were. Replication
// may have brought further keys since, which is no fault of this repair.
absl::Status UpdatePositions(const CatalogSources& sources, v1::Catalog& catalog) {
  ASSIGN_OR_RETURN(const v1::Catalog now, sources.read(kTarget, kParts));
  std::map<std::string, const v1::SequenceState*> by_name;
  for (const v1::SequenceState& sequence : now.sequences()) by_name[sequence.name()] = &sequence;
  for (v1::SequenceState& sequence : *catalog.mutable_sequences()) {
    const v1::SequenceState* const moved = by_name[sequence.name()];
    if (moved == nullptr) continue;
    sequence.set_position(moved->position());
    sequence.set_is_past_position(moved->is_past_position());
    sequence.set_hidden_steps(moved->hidden_steps());
  }
  return absl::OkStatus();
}

absl::StatusOr<CatalogFindings> CatchUp(const Target& target, const Options& options,
                                        const std::stop_token& stop, RunResult& result) {
  ASSIGN_OR_RETURN(auto catalogs, ReadCatalogs(*options.sequences, kParts));
  ASSIGN_OR_RETURN(const std::vector<SequenceMove> moves, PlanMoves(catalogs, target, stop));
  for (const SequenceMove& move : moves) {
    if (options.mode == Options::Mode::kScript)
      RETURN_IF_ERROR(options.script('\n' + move.sql + ";\n"));
    if (options.mode == Options::Mode::kApply) RunAndNote(target.writer, move, result);
  }
  if (options.mode == Options::Mode::kApply && !moves.empty())
    RETURN_IF_ERROR(UpdatePositions(*options.sequences, catalogs[kTarget]));
  CatalogFindings findings;
  CompareSequences(catalogs[kSource], catalogs[kTarget], findings);
  return findings;
}

}  // namespace

CatalogFindings CatchUpSequences(const Target& target, const Options& options,
                                 const std::stop_token& stop, RunResult& result) {
  absl::StatusOr<CatalogFindings> findings = CatchUp(target, options, stop, result);
  if (!findings.ok()) {
    CatalogFindings failed;
    failed.tables[""].AddDoubt(Within("sequences", findings.status()));
    return failed;
  }
  result.not_compared = findings->not_compared;
  return *std::move(findings);
}

}  // namespace reckon::repair
