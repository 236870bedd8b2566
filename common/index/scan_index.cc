#include "common/index/scan_index.h"

#include <algorithm>

namespace reckon {
namespace {

// About 180 entries: a lookup parses no more, and the list of blocks is 0.6% of the index.
constexpr size_t kBlockBytes = 4 << 10;

// This tree is neither stored nor updated, so it can afford finer leaves than a daemon's. With
// them, scattered differences make an exchange read a sixteenth as many entries.
int DepthOfIndex(uint64_t rows) {
  constexpr uint64_t kMinRowsForFineLeaves = 1'000'000;
  return std::max(MerkleTree::DepthFor(rows),
                  MerkleTree::kMinDepth + (rows >= kMinRowsForFineLeaves ? 1 : 0));
}

std::span<const Entry> InRange(TokenRange range, std::span<const Entry> entries) {
  const auto token_of = [](const Entry& entry) { return entry.element.token; };
  return {std::ranges::lower_bound(entries, range.first, {}, token_of),
          std::ranges::upper_bound(entries, range.last, {}, token_of)};
}

}  // namespace

void AppendLeafChanges(std::span<const Entry> entries, int leaf_bits,
                       std::vector<MerkleTree::LeafChange>& changes) {
  const auto leaf_of = [leaf_bits](const Entry& entry) {
    return Prefix::Of(entry.element.token, leaf_bits).value;
  };
  while (!entries.empty()) {
    const uint32_t leaf = leaf_of(entries.front());
    size_t count = 1;
    while (count < entries.size() && leaf_of(entries[count]) == leaf) ++count;
    if (changes.empty() || changes.back().leaf != leaf) changes.push_back({leaf, {}});
    changes.back().added += Digest::OfAll(entries.first(count));
    entries = entries.subspan(count);
  }
}

absl::StatusOr<std::shared_ptr<const ScanIndex>> ScanIndex::Build(BucketSorter& scanned,
                                                                  PagePool& pool, Boundary boundary,
                                                                  uint64_t cancelled_rows) {
  auto index = std::make_shared<ScanIndex>(pool, std::move(boundary), scanned.tokenizer());
  index->rows_ = scanned.rows() + cancelled_rows;
  const MerkleTree empty(DepthOfIndex(scanned.rows()));
  absl::Mutex mutex;
  std::vector<MerkleTree::LeafChange> all_leaves;
  RETURN_IF_ERROR(scanned.DrainInParallel([&](uint32_t /*bucket*/, std::span<const Entry> entries) {
    if (entries.empty()) return absl::OkStatus();
    std::vector<MerkleTree::LeafChange> leaves;
    AppendLeafChanges(entries, empty.leaf_bits(), leaves);
    ByteWriter records;
    const std::vector<Block> blocks = WriteBlocks(entries, records);
    absl::MutexLock lock(&mutex);
    all_leaves.insert(all_leaves.end(), leaves.begin(), leaves.end());
    const uint64_t offset = index->records_.size();
    for (const Block& block : blocks)
      index->blocks_.push_back({block.last_token, offset + block.start, offset + block.end});
    return index->records_.Append(records.view());
  }));
  std::ranges::sort(index->blocks_, {}, &Block::last_token);
  std::ranges::sort(all_leaves, {}, &MerkleTree::LeafChange::leaf);
  index->tree_ = empty.With(all_leaves);
  return index;
}

std::vector<ScanIndex::Block> ScanIndex::WriteBlocks(std::span<const Entry> entries,
                                                     ByteWriter& records) {
  std::vector<Block> blocks;
  records.Room(entries.size() * 2 * sizeof(Fingerprint));
  for (size_t i = 0, start = 0; i < entries.size(); ++i) {
    WriteEntryBody(entries[i], records);
    const Token token = entries[i].element.token;
    const bool more = i + 1 < entries.size();
    if (more && (records.size() - start < kBlockBytes || entries[i + 1].element.token == token))
      continue;
    blocks.push_back({token, start, records.size()});
    start = records.size();
  }
  return blocks;
}

size_t ScanIndex::BlockFrom(Token token) const {
  return std::ranges::lower_bound(blocks_, token, {}, &Block::last_token) - blocks_.begin();
}

absl::Status ScanIndex::LoadBlock(size_t block, ByteWriter& bytes,
                                  std::vector<Entry>& entries) const {
  const uint64_t start = blocks_[block].start;
  bytes.Clear();
  RETURN_IF_ERROR(records_.Read(start, blocks_[block].end - start, bytes));
  entries.clear();
  for (ByteReader in(bytes.view()); !in.empty();) {
    Entry& entry = entries.emplace_back();
    ReadEntryBody(in, entry);
    entry.element.token = token_of_(entry.key);
  }
  return absl::OkStatus();
}

absl::Status ScanIndex::Read(TokenRange range, EntryVisitor visit) const {
  ByteWriter bytes;
  std::vector<Entry> entries;
  for (size_t block = BlockFrom(range.first); block < blocks_.size(); ++block) {
    RETURN_IF_ERROR(LoadBlock(block, bytes, entries));
    RETURN_IF_ERROR(visit(InRange(range, entries)));
    if (blocks_[block].last_token >= range.last) break;
  }
  return absl::OkStatus();
}

absl::Status ScanIndex::Find(std::span<const Token> tokens, EntryVisitor visit) const {
  ByteWriter bytes;
  std::vector<Entry> entries;
  for (const Token token : tokens) {
    if (entries.empty() || entries.back().element.token < token) {
      const size_t block = BlockFrom(token);
      if (block == blocks_.size()) break;
      RETURN_IF_ERROR(LoadBlock(block, bytes, entries));
    }
    RETURN_IF_ERROR(visit(InRange({token, token}, entries)));
  }
  return absl::OkStatus();
}

}  // namespace reckon
