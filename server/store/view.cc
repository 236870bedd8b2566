#include "server/store/view.h"

#include <rocksdb/db.h>

#include "common/base/status.h"

namespace reckon {
namespace {

// Keeps the snapshot that it reads from.
class Reading : public rocksdb::ReadOptions {
 public:
  Reading(std::shared_ptr<const rocksdb::Snapshot> from, bool fills_cache)
      : held_(std::move(from)) {
    snapshot = held_.get();
    fill_cache = fills_cache;
  }

 private:
  std::shared_ptr<const rocksdb::Snapshot> held_;
};

}  // namespace

absl::StatusOr<std::string> View::Get(const RecordKey& key) const {
  rocksdb::DB& db = volume_->db();
  std::string value;
  const Reading options(moment_->Snapshot(db), /*fills_cache=*/false);
  const StoredKey stored = volume_->KeyOf(key);
  // A lookup borrows state that RocksDB keeps for the thread, and unwinding would not return it.
  const rocksdb::Status found = [&]() noexcept { return db.Get(options, stored.view(), &value); }();
  if (!found.IsNotFound()) RETURN_IF_ERROR(volume_->store()->Check(found));
  return value;
}

absl::Status View::LookUp(std::span<const Token> tokens, BodiesVisitor visit) const {
  constexpr size_t kBatch = 256;
  // This many random tokens touch about as many blocks as the cache holds, so each block would be
  // evicted before its next use. Leaving the cache alone saves a quarter of the time.
  constexpr size_t kTooManyToCache = 12'000;
  rocksdb::DB& db = volume_->db();
  const Reading options(moment_->Snapshot(db), tokens.size() < kTooManyToCache);
  while (!tokens.empty()) {
    const size_t count = std::min(tokens.size(), kBatch);
    std::vector<StoredKey> keys;
    std::vector<rocksdb::Slice> slices;
    for (const Token token : tokens.first(count))
      keys.push_back(volume_->KeyOf(RecordKey::Entries(token)));
    for (const StoredKey& key : keys) slices.emplace_back(key.view());
    std::vector<rocksdb::PinnableSlice> values(count);
    std::vector<rocksdb::Status> found(count);
    volume_->meter().Measure([&]() noexcept {
      db.MultiGet(options, db.DefaultColumnFamily(), count, slices.data(), values.data(),
                  found.data(), /*sorted_input=*/true);
    });
    for (size_t i = 0; i < count; ++i) {
      if (!found[i].IsNotFound()) RETURN_IF_ERROR(volume_->store()->Check(found[i]));
      RETURN_IF_ERROR(visit(tokens[i], found[i].ok() ? values[i].ToStringView() : ""));
    }
    tokens = tokens.subspan(count);
  }
  return absl::OkStatus();
}

absl::Status View::Scan(TokenRange range, BodiesVisitor visit) const {
  const std::string end = volume_->KeyOf(RecordKey::Entries(range.last)).Successor();
  const rocksdb::Slice bound(end);
  Reading options(moment_->Snapshot(volume_->db()), /*fills_cache=*/false);
  options.iterate_upper_bound = &bound;
  const std::unique_ptr<rocksdb::Iterator> cursor(volume_->db().NewIterator(options));
  for (cursor->Seek(volume_->KeyOf(RecordKey::Entries(range.first)).view()); cursor->Valid();
       cursor->Next()) {
    RETURN_IF_ERROR(visit(StoredKey::RecordOf(cursor->key().ToStringView()).number,
                          cursor->value().ToStringView()));
  }
  return volume_->store()->Check(cursor->status());
}

}  // namespace reckon
