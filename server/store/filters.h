// Bloom filters that fit the data. Each change looks up the row's old entry, and a filter saves the
// read of each file that lacks it.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/synchronization/mutex.h>

#include <cstdint>
#include <memory>
#include <string_view>

#include "common/config/config.h"
#include "reckon/v1/admin.pb.h"

namespace rocksdb {
class DB;
class FilterPolicy;
class SstPartitionerFactory;
}  // namespace rocksdb

namespace reckon {

// RocksDB's level for a file that is written outside of the tree, and then ingested.
inline constexpr int kIngestedLevel = -1;

// Zero where there is no filter.
double FilterBitsPerKey(const FilterConfig& config, int level);

// A file with more keys would pass the cap on filter bytes.
uint64_t MaxKeysPerFile(const FilterConfig& config, int level);

// Gives each file a filter for its real number of keys, at its level's rate. A flush cannot be cut
// into several files, so level 0 gets fewer bits if `max_flush_keys` would pass the cap.
std::shared_ptr<const rocksdb::FilterPolicy> MakeFilterPolicy(const FilterConfig& config,
                                                              uint64_t max_flush_keys);

// Ends a compaction's file at MaxKeysPerFile().
std::shared_ptr<rocksdb::SstPartitionerFactory> MakeFileCutter(const FilterConfig& config);

// Measures what a store's filters and the cache do for one table's lookups. Thread-safe.
class LookupMeter {
 public:
  // RocksDB counts by level only for each thread, so `look_up` must use no other.
  void Measure(absl::FunctionRef<void()> look_up);

  // Adds the sizes of those files whose least key `is_counted`.
  v1::StoreStatus Describe(rocksdb::DB& db,
                           absl::FunctionRef<bool(std::string_view)> is_counted) const;

 private:
  mutable absl::Mutex mutex_;
  v1::StoreStatus counts_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace reckon
