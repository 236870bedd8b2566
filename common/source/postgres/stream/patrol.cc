#include "common/source/postgres/stream/patrol.h"

#include <set>
#include <utility>

#include "common/source/postgres/stream/publication.h"

namespace reckon::postgres {
namespace {

// A daemon that is connecting has its publication a moment before its slot.
constexpr int kRoundsBeforeDropping = 3;

}  // namespace

Footprint SlotPatrol::MakeRound(const std::string& name, const std::stop_token& stop) {
  bool is_standby = false;
  const auto slot = sessions_.Ask(stop, [&](Connection& connection) {
    is_standby = connection.is_standby();
    return FindSlot(connection, name);
  });
  if (!slot.ok()) return {};
  const Slot found = slot->value_or(Slot());
  // The server has a limit of its own for a slot that lasts.
  Footprint footprint{
      .retained_bytes = found.retained_bytes,
      .must_end_stream = found.temporary && found.retained_bytes > max_retained_bytes_};
  if (is_standby) return footprint;
  footprint.blocked_tables = UnblockTables(stop);
  DropOrphans(name, stop);
  return footprint;
}

std::vector<std::string> SlotPatrol::UnblockTables(const std::stop_token& stop) {
  const auto blocked = sessions_.Ask(stop, ListBlockedTables);
  std::set<std::string> remaining;
  for (const PublishedTable& table : blocked.value_or(std::vector<PublishedTable>())) {
    const absl::Status removed = sessions_.Ask(stop, [&](Connection& connection) {
      return Unpublish(connection, table.publication, {&table.leaf, 1});
    });
    if (!removed.ok()) remaining.insert(table.leaf.sql);
  }
  return {remaining.begin(), remaining.end()};
}

void SlotPatrol::DropOrphans(const std::string& name, const std::stop_token& stop) {
  const auto orphans = sessions_.Ask(stop, [&](Connection& connection) {
    return ListOrphans(connection, name, /*is_leaving=*/false);
  });
  std::map<std::string, int> earlier = std::exchange(orphaned_rounds_, {});
  for (const std::string& orphan : orphans.value_or(std::vector<std::string>())) {
    if ((orphaned_rounds_[orphan] = earlier[orphan] + 1) < kRoundsBeforeDropping) continue;
    sessions_.Ask(stop, [&](Connection& connection) { return DropPublication(connection, orphan); })
        .IgnoreError();
  }
}

}  // namespace reckon::postgres
