#include "tests/support/stored_table.h"

#include "common/row/number.h"

namespace reckon {

void StoredTable::Reopen(const std::string& settings_id) {
  state_.reset();
  dataset_.reset();
  dataset_ = std::make_shared<DatasetState>(storage_, folder_.path() / "dataset");
  state_.emplace(dataset_, "t", settings_id);
}

EntryChange StoredTable::ChangeFor(int64_t id, const std::optional<std::string>& value) const {
  static const Hasher hasher = FakeIdentity().hasher;
  const std::string key = Written([&](ByteWriter& out) { WriteInteger(id, out); });
  return {{hasher.TokenOf(key) & token_mask_, hasher.FingerprintOf(key + value.value_or(""))},
          key,
          !value};
}

v1::Mark StoredTable::NextMark() {
  v1::Mark mark;
  mark.set_watermark(watermark_ += 10);
  return mark;
}

EpochPtr StoredTable::Replace(const FakeRows& rows, const std::stop_token& stop) {
  BucketSorter sorter(pool_, FakeIdentity().schema, FakeIdentity().hasher,
                      [hasher = FakeIdentity().hasher, this](std::string_view key) {
                        return hasher.TokenOf(key) & token_mask_;
                      });
  ByteWriter records;
  for (const auto& [id, value] : rows) {
    const EntryChange change = ChangeFor(id, value);
    WriteEntryBody({change.element, change.key}, records);
  }
  Must(sorter.Add(records.view()));
  v1::Head head;
  *head.mutable_mark() = NextMark();
  return Must(state_->Replace(sorter, head, /*keep_cells=*/true, stop));
}

EpochPtr StoredTable::Apply(const Edits& edits) {
  std::vector<EntryChange> changes;
  for (const auto& [id, value] : edits) changes.push_back(ChangeFor(id, value));
  EpochPtr epoch = Must(CommitBatch(*Must(state_->Ready()), changes, NextMark()));
  Must(state_->Publish(epoch));
  return epoch;
}

testing::AssertionResult StoredTable::Holds(const Snapshot& snapshot, const FakeRows& rows) const {
  using Listing = std::vector<std::pair<Element, std::string>>;
  Listing expected;
  for (const auto& [id, value] : rows) {
    const EntryChange change = ChangeFor(id, value);
    expected.emplace_back(change.element, change.key);
  }
  std::ranges::sort(expected);
  std::vector<Element> elements;
  std::vector<Token> tokens;
  std::vector<MerkleTree::LeafChange> leaves;
  for (const auto& [element, key] : expected) {
    elements.push_back(element);
    if (tokens.empty() || tokens.back() != element.token) tokens.push_back(element.token);
    leaves.push_back(
        {Prefix::Of(element.token, MerkleTree().leaf_bits()).value, Digest::Of(element)});
  }

  Listing listed;
  const auto list = [&](std::span<const Entry> entries) {
    for (const Entry& entry : entries) listed.emplace_back(entry.element, entry.key);
    return absl::OkStatus();
  };
  Must(snapshot.Read({}, list));
  if (std::exchange(listed, {}) != expected) return testing::AssertionFailure() << "reading";
  Must(snapshot.Find(tokens, list));
  if (listed != expected) return testing::AssertionFailure() << "finding";
  if (snapshot.rows() != rows.size() ||
      snapshot.tree().root_hash() != MerkleTree().With(leaves).root_hash()) {
    return testing::AssertionFailure() << "the tree";
  }
  if (const KeptCells kept = snapshot.kept_cells()) {
    std::vector<Cell> cells(kKeptCells);
    AddToCells(elements, cells);
    if (*kept != cells) return testing::AssertionFailure() << "the cells";
  }
  return testing::AssertionSuccess();
}

size_t StoredTable::volumes() const {
  const absl::StatusOr<std::shared_ptr<Volume>> unwritten = dataset_->CreateVolume();
  return Must((*unwritten)->store()->ListVolumes()).size();
}

}  // namespace reckon
