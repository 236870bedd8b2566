#include "server/store/view.h"

#include <rocksdb/db.h>

#include "common/base/status.h"

namespace reckon {
namespace {

rocksdb::ReadOptions ReadingFrom(const rocksdb::Snapshot* snapshot, bool fill_cache) {
  rocksdb::ReadOptions options;
  options.snapshot = snapshot;
  options.fill_cache = fill_cache;
  return options;
}

}  // namespace

View::View(std::shared_ptr<Volume> volume)
    : volume_(std::move(volume)), snapshot_(volume_->db().GetSnapshot()) {}

View::~View() { volume_->db().ReleaseSnapshot(snapshot_); }

absl::StatusOr<std::string> View::Get(const RecordKey& key) const {
  std::string value;
  const rocksdb::Status found =
      volume_->db().Get(ReadingFrom(snapshot_, false), key.view(), &value);
  if (!found.IsNotFound()) RETURN_IF_ERROR(volume_->Check(found));
  return value;
}

absl::Status View::LookUp(std::span<const Token> tokens, BodiesVisitor visit) const {
  constexpr size_t kBatch = 256;
  // This many random tokens touch about as many blocks as the cache holds, so each block would be
  // evicted before its next use. Leaving the cache alone saves a quarter of the time.
  constexpr size_t kTooManyToCache = 12'000;
  const rocksdb::ReadOptions options = ReadingFrom(snapshot_, tokens.size() < kTooManyToCache);
  rocksdb::DB& db = volume_->db();
  while (!tokens.empty()) {
    const size_t count = std::min(tokens.size(), kBatch);
    std::vector<RecordKey> keys;
    std::vector<rocksdb::Slice> slices;
    for (const Token token : tokens.first(count)) keys.push_back(RecordKey::Entries(token));
    for (const RecordKey& key : keys) slices.emplace_back(key.view());
    std::vector<rocksdb::PinnableSlice> values(count);
    std::vector<rocksdb::Status> found(count);
    volume_->meter().Measure([&] {
      db.MultiGet(options, db.DefaultColumnFamily(), count, slices.data(), values.data(),
                  found.data(), /*sorted_input=*/true);
    });
    for (size_t i = 0; i < count; ++i) {
      if (!found[i].IsNotFound()) RETURN_IF_ERROR(volume_->Check(found[i]));
      RETURN_IF_ERROR(visit(tokens[i], found[i].ok() ? values[i].ToStringView() : ""));
    }
    tokens = tokens.subspan(count);
  }
  return absl::OkStatus();
}

absl::Status View::Scan(TokenRange range, BodiesVisitor visit) const {
  const std::string end = RecordKey::Entries(range.last).Successor();
  const rocksdb::Slice bound(end);
  rocksdb::ReadOptions options = ReadingFrom(snapshot_, false);
  options.iterate_upper_bound = &bound;
  const std::unique_ptr<rocksdb::Iterator> cursor(volume_->db().NewIterator(options));
  for (cursor->Seek(RecordKey::Entries(range.first).view()); cursor->Valid(); cursor->Next()) {
    RETURN_IF_ERROR(
        visit(RecordKey::NumberOf(cursor->key().ToStringView()), cursor->value().ToStringView()));
  }
  return volume_->Check(cursor->status());
}

}  // namespace reckon
