#include "server/store/summaries.h"

#include "common/index/scan_index.h"
#include "server/store/cell_budget.h"

namespace reckon {

Summaries Summaries::With(std::span<const Transition> transitions) const {
  if (transitions.empty()) return *this;
  std::vector<Element> removed;
  std::vector<Element> added;
  std::vector<MerkleTree::LeafChange> leaves;

  for (const Transition& transition : transitions) {
    Digest change;
    ForEachEntry(transition.token, transition.before, [&](const Entry& entry) {
      change -= Digest::Of(removed.emplace_back(entry.element));
    });
    ForEachEntry(transition.token, transition.after, [&](const Entry& entry) {
      change += Digest::Of(added.emplace_back(entry.element));
    });
    leaves.push_back({Prefix::Of(transition.token, tree.leaf_bits()).value, change});
  }
  Summaries changed{tree.With(leaves), stamps};
  if (cells != nullptr) {
    std::vector<Cell> new_cells = *cells;
    RemoveFromCells(removed, new_cells);
    AddToCells(added, new_cells);
    changed.cells = CellBudget::Keep(std::move(new_cells));
  }
  return changed;
}

void Summaries::Stamp(std::span<const Transition> transitions, const BucketStamp& stamp) {
  if (transitions.empty()) return;
  auto changed = std::make_shared<Stamps>(*stamps);
  for (const Transition& transition : transitions) (*changed)[BucketOf(transition.token)] = stamp;
  stamps = std::move(changed);
}

std::string Summaries::Serialize() const {
  ByteWriter out;
  out.Varint(tree.depth());
  for (uint32_t leaf = 0; leaf < 1U << tree.leaf_bits(); ++leaf) {
    const Digest digest = tree.DigestOf({tree.leaf_bits(), leaf});
    out.Sized(digest == Digest{} ? "" : BytesOf(digest));
  }
  for (const BucketStamp& stamp : *stamps) {
    out.Varint(stamp.generation);
    out.Varint(absl::ToUnixMicros(stamp.completed));
  }
  out.Sized(cells == nullptr ? "" : BytesOfAll<Cell>(*cells));
  return std::string(out.view());
}

std::optional<Summaries> Summaries::Parse(std::string_view bytes) {
  ByteReader in(bytes);
  const uint64_t depth = in.Varint();
  if (depth < MerkleTree::kMinDepth || depth > MerkleTree::kMaxDepth) return std::nullopt;
  const MerkleTree empty(static_cast<int>(depth));
  std::vector<MerkleTree::LeafChange> leaves;
  for (uint32_t leaf = 0; leaf < 1U << empty.leaf_bits(); ++leaf) {
    const std::string_view digest = in.Sized();
    if (digest.size() == sizeof(Digest)) leaves.push_back({leaf, Load<Digest>(digest.data())});
  }
  auto stamps = std::make_shared<Stamps>();
  for (BucketStamp& stamp : *stamps) {
    stamp = {in.Varint(), absl::FromUnixMicros(static_cast<int64_t>(in.Varint()))};
  }
  Summaries summaries{empty.With(leaves), std::move(stamps)};
  if (const std::string_view packed = in.Sized(); packed.size() == kKeptCells * sizeof(Cell)) {
    std::vector<Cell> cells(kKeptCells);
    std::memcpy(cells.data(), packed.data(), packed.size());
    summaries.cells = CellBudget::Keep(std::move(cells));
  }
  return in.ok() && in.empty() ? std::optional(std::move(summaries)) : std::nullopt;
}

SummaryBuilder::SummaryBuilder(int tree_depth, bool with_cells)
    : empty_(tree_depth), cells_(with_cells ? kKeptCells : 0) {}

std::span<const MerkleTree::LeafChange> SummaryBuilder::Add(std::span<const Entry> entries) {
  const size_t known = leaves_.size();
  AppendLeafChanges(entries, empty_.leaf_bits(), leaves_);
  if (!cells_.empty()) {
    elements_.resize(entries.size());
    std::ranges::transform(entries, elements_.begin(), &Entry::element);
    AddToCells(elements_, cells_);
  }
  return std::span(leaves_).subspan(known);
}

Summaries SummaryBuilder::Finish(const Summaries::Stamps& stamps) {
  return {empty_.With(leaves_), std::make_shared<Summaries::Stamps>(stamps),
          cells_.empty() ? nullptr : CellBudget::Keep(std::move(cells_))};
}

}  // namespace reckon
