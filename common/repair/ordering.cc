#include "common/repair/ordering.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <xxhash.h>

#include <numeric>

#include "common/base/text.h"
#include "common/repair/graph.h"
#include "common/repair/interim_row.h"
#include "common/repair/stored_form.h"
#include "common/row/format.h"

namespace reckon::repair {
namespace {

uint64_t HashOf(std::string_view text, uint64_t seed) {
  return XXH3_64bits_withSeed(text.data(), text.size(), seed);
}

// Builds the graph of which writes wait for which. Its first nodes are the writes. The others each
// stand for an event on one value, such as that a parent now provides the key 7. Writes depend on
// each other only through those, so that many children of one parent take few edges.
class Dependencies {
 public:
  // A referenced value may move from one row to another. With `joins`, those two writes form a
  // cycle, because the children would have no parent if only the first were committed.
  Dependencies(std::span<const RowWrite> writes, bool joins) : graph_(writes.size()) {
    for (uint32_t i = 0; i < writes.size(); ++i) {
      const bool is_continued = i + 1 < writes.size() && writes[i + 1].continues;
      Add(i, writes[i], joins, /*is_interim=*/is_continued && !writes[i].before.empty());
    }
  }

  Graph& graph() { return graph_; }

 private:
  // What happens to a value: a unique index no longer has it; a parent comes to have it; a child no
  // longer refers to it; a parent takes it over from another.
  enum Event : uint64_t { kFreed, kProvided, kReleased, kHandedOver };

  void Add(uint32_t node, const RowWrite& write, bool joins, bool is_interim) {
    const TargetTable& table = *write.table;
    const Row before = SplitValues(write.before);
    const Row after = SplitValues(write.after);
    // Returns two nodes, each 0 if there is none: the event that this write causes, and the event
    // that it waits for. The first is about the write's old values in these columns and the second
    // about its new ones, or the other way round with `causes_by_bringing`.
    const auto link = [&](std::span<const size_t> columns, uint64_t scope, bool causes_by_bringing,
                          Event event) {
      const Row& cause = causes_by_bringing ? after : before;
      const Row& need = causes_by_bringing ? before : after;
      return std::pair(
          HasOwnValues(columns, cause, need) ? ValueNode(table, columns, cause, scope + event) : 0,
          HasOwnValues(columns, need, cause) ? ValueNode(table, columns, need, scope + event) : 0);
    };
    const auto connect = [&](uint32_t caused, uint32_t awaited) {
      if (caused != 0) graph_.AddEdge(node, caused);
      if (awaited != 0) graph_.AddEdge(awaited, node);
    };
    for (const std::vector<size_t>& index : table.writable.unique) {
      const uint64_t scope = HashOf(BytesOfAll<size_t>(index), HashOf(table.writable.sql, 0));
      const auto [freed, taken] = link(index, scope, /*causes_by_bringing=*/false, kFreed);
      // No other row has a placeholder. Waiting for it to be freed would mean waiting for this
      // row's own second step.
      connect(freed, is_interim ? 0 : taken);
    }
    for (const ForeignKeyEnd& end : table.parents) {
      connect(link(end.columns, ScopeOf(end), /*causes_by_bringing=*/false, kReleased).first,
              link(end.columns, ScopeOf(end), /*causes_by_bringing=*/false, kProvided).second);
    }
    for (const ForeignKeyEnd& end : table.children) {
      connect(link(end.columns, ScopeOf(end), /*causes_by_bringing=*/true, kProvided).first,
              link(end.columns, ScopeOf(end), /*causes_by_bringing=*/true, kReleased).second);
      if (!joins) continue;
      const auto [brought, removed] =
          link(end.columns, ScopeOf(end), /*causes_by_bringing=*/true, kHandedOver);
      connect(brought, removed);
    }
  }

  static uint64_t ScopeOf(const ForeignKeyEnd& end) {
    uint64_t scope = HashOf(end.key.parent, 1);
    for (const std::string& column : end.key.parent_columns)
      scope = HashOf(FoldCase(column), scope);
    return scope;
  }

  // The node for these values under `hash`. It is never 0, since the writes come first. Values that
  // some collation might call equal share a node, because an edge too many does no harm.
  uint32_t ValueNode(const TargetTable& table, std::span<const size_t> columns, const Row& row,
                     uint64_t hash) {
    for (const size_t column : columns) {
      scanned_.Clear();
      WriteScanned(table, column, row[column], scanned_);
      const Value value = FirstValue(scanned_.view());
      std::string text = value.tag == Tag::kText ? FoldCase(value.payload) : FormatValue(value);
      hash = HashOf(text.erase(text.find_last_not_of(' ') + 1), hash);
    }
    const auto [place, is_new] = values_.try_emplace(hash);
    if (is_new) place->second = graph_.AddNode();
    return place->second;
  }

  Graph graph_;
  absl::flat_hash_map<uint64_t, uint32_t> values_;
  ByteWriter scanned_;
};

// Equal for writes that are likely to take the same statement.
uint64_t ShapeOf(const RowWrite& write) {
  if (write.kind() != RowWrite::Kind::kUpdate) return 0;
  uint64_t shape = 0;
  ByteReader after(write.after);
  for (ByteReader before(write.before); !before.empty();)
    shape = shape * 3 + (ReadValue(before) == ReadValue(after) ? 0 : 1);
  return shape;
}

// Returns the steps that carry out a cycle, in order. A write is split in two where an interim row
// lets it free a value early or take one late. If steps still wait for each other after that, only
// deferred constraints can accept them.
std::vector<RowWrite> BreakCycle(std::span<const RowWrite* const> cycle,
                                 bool includes_deletes = false) {
  enum Rank { kInterim, kDelete, kInsert, kUpdate };
  const auto rank_of = [](const RowWrite& write) {
    return write.after.empty() ? kDelete : write.before.empty() ? kInsert : kUpdate;
  };
  std::vector<RowWrite> steps;
  std::vector<Rank> ranks;
  for (const RowWrite* write : cycle) {
    const std::optional<std::string> interim = InterimRow(*write, steps.size(), includes_deletes);
    RowWrite& first = steps.emplace_back(*write);
    if (interim) first.after = *interim;
    ranks.push_back(interim && !first.before.empty() ? kInterim : rank_of(first));
    if (!interim) continue;
    steps.push_back({write->table, write->finding, *interim, write->after, 1, /*continues=*/true,
                     write->shelf, write->shelved});
    ranks.push_back(rank_of(steps.back()));
  }
  Dependencies dependencies(steps, /*joins=*/false);
  for (uint32_t i = 0; i < steps.size(); ++i) {
    if (steps[i].continues) dependencies.graph().AddEdge(i - 1, i);
  }
  const std::vector<Graph::Place> places = dependencies.graph().Arrange();
  absl::flat_hash_set<uint32_t> components;
  for (size_t i = 0; i < steps.size(); ++i) components.insert(places[i].component);
  // A constraint may refuse a placeholder, so a row that is to be deleted gets one only as a last
  // resort.
  if (components.size() < steps.size() && !includes_deletes)
    return BreakCycle(cycle, /*includes_deletes=*/true);
  std::vector<size_t> order(steps.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {},
                           [&](size_t i) { return std::pair(places[i].level, ranks[i]); });
  std::vector<RowWrite> ordered;
  for (const size_t i : order) ordered.push_back(std::move(steps[i]));
  return ordered;
}

}  // namespace

std::vector<WriteGroup> OrderWrites(std::span<const RowWrite> writes) {
  const std::vector<Graph::Place> places = Dependencies(writes, /*joins=*/true).graph().Arrange();
  std::vector<WriteGroup> groups;
  // For each group: its level, and the kind, table and shape of its first write; then its index.
  std::vector<std::tuple<uint32_t, RowWrite::Kind, std::string_view, uint64_t, size_t>> order;
  absl::flat_hash_map<uint32_t, size_t> by_component;
  for (size_t i = 0; i < writes.size(); ++i) {
    const RowWrite& write = writes[i];
    const auto [group, is_new] = by_component.try_emplace(places[i].component, groups.size());
    if (is_new) {
      order.emplace_back(places[i].level, write.kind(), write.table->writable.sql, ShapeOf(write),
                         groups.size());
      groups.emplace_back();
    }
    groups[group->second].writes.push_back(&write);
  }
  std::ranges::sort(order);
  std::vector<WriteGroup> ordered;
  for (const auto& rank : order) {
    WriteGroup& group = ordered.emplace_back(std::move(groups[std::get<4>(rank)]));
    if (group.writes.size() > 1) group.steps = BreakCycle(group.writes);
  }
  return ordered;
}

}  // namespace reckon::repair
