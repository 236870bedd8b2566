#include "server/store/filters.h"

#include <rocksdb/db.h>
#include <rocksdb/filter_policy.h>
#include <rocksdb/perf_context.h>
#include <rocksdb/sst_partitioner.h>

#include <algorithm>
#include <cmath>
#include <numbers>

namespace reckon {
namespace {

// RocksDB's default.
constexpr int kLevels = 7;

class FilterByLevel final : public rocksdb::FilterPolicy {
 public:
  FilterByLevel(const FilterConfig& config, uint64_t max_flush_keys) {
    for (int level = kIngestedLevel; level < kLevels; ++level) {
      const double cap =
          8 * static_cast<double>(config.max_bytes) / static_cast<double>(max_flush_keys);
      const double bits = FilterBitsPerKey(config, level);
      blooms_.emplace_back(rocksdb::NewBloomFilterPolicy(level == 0 ? std::min(bits, cap) : bits));
    }
  }

  const char* Name() const override { return "reckon.FilterByLevel"; }
  const char* CompatibilityName() const override { return blooms_[0]->CompatibilityName(); }

  rocksdb::FilterBitsBuilder* GetBuilderWithContext(
      const rocksdb::FilterBuildingContext& context) const override {
    return blooms_.at(context.level_at_creation - kIngestedLevel)->GetBuilderWithContext(context);
  }

  rocksdb::FilterBitsReader* GetFilterBitsReader(const rocksdb::Slice& filter) const override {
    return blooms_[0]->GetFilterBitsReader(filter);
  }

 private:
  std::vector<std::unique_ptr<const rocksdb::FilterPolicy>> blooms_;
};

class FileCutter final : public rocksdb::SstPartitioner {
 public:
  explicit FileCutter(uint64_t max_keys) : max_keys_(max_keys) {}

  const char* Name() const override { return "reckon.FileCutter"; }

  rocksdb::PartitionerResult ShouldPartition(const rocksdb::PartitionerRequest& /*next*/) override {
    return ++keys_ % max_keys_ == 0 ? rocksdb::kRequired : rocksdb::kNotRequired;
  }

  bool CanDoTrivialMove(const rocksdb::Slice& /*first*/, const rocksdb::Slice& /*last*/) override {
    return true;
  }

 private:
  uint64_t max_keys_;
  uint64_t keys_ = 0;
};

class FileCutters final : public rocksdb::SstPartitionerFactory {
 public:
  explicit FileCutters(FilterConfig config) : config_(std::move(config)) {}

  const char* Name() const override { return "reckon.FileCutters"; }

  std::unique_ptr<rocksdb::SstPartitioner> CreatePartitioner(
      const rocksdb::SstPartitioner::Context& context) const override {
    return std::make_unique<FileCutter>(MaxKeysPerFile(config_, context.output_level));
  }

 private:
  FilterConfig config_;
};

v1::StoreStatus::Level& LevelOf(v1::StoreStatus& status, int level) {
  while (status.levels_size() <= level) {
    const int next = status.levels_size();
    status.add_levels()->set_level(next);
  }
  return *status.mutable_levels(level);
}

}  // namespace

double FilterBitsPerKey(const FilterConfig& config, int level) {
  const std::vector<double>& rates = config.false_positive_rates;
  if (rates.empty()) return 0;
  const bool listed = level >= 0 && level < std::ssize(rates);
  const double ideal = -std::log2(listed ? rates[level] : rates.back()) / std::numbers::ln2;
  // RocksDB keeps a key's bits in one cache line, which costs a little: 1% takes 10 bits, not 9.6.
  return ideal + ideal * ideal / 200;
}

uint64_t MaxKeysPerFile(const FilterConfig& config, int level) {
  // A filter is rounded up to cache lines, and has a trailer.
  constexpr uint64_t kSlackBytes = 256;
  const double bits = std::max(FilterBitsPerKey(config, level), 1.0);
  return static_cast<uint64_t>(8 * static_cast<double>(config.max_bytes - kSlackBytes) / bits);
}

std::shared_ptr<const rocksdb::FilterPolicy> MakeFilterPolicy(const FilterConfig& config,
                                                              uint64_t max_flush_keys) {
  return std::make_shared<FilterByLevel>(config, max_flush_keys);
}

std::shared_ptr<rocksdb::SstPartitionerFactory> MakeFileCutter(const FilterConfig& config) {
  return std::make_shared<FileCutters>(config);
}

void LookupMeter::Measure(absl::FunctionRef<void()> look_up) {
  rocksdb::PerfContext& measured = *rocksdb::get_perf_context();
  measured.Reset();
  measured.EnablePerLevelPerfContext();
  look_up();
  absl::MutexLock lock(&mutex_);
  counts_.set_cache_hits(counts_.cache_hits() + measured.block_cache_hit_count);
  counts_.set_cache_misses(counts_.cache_misses() + measured.block_read_count);
  for (const auto& [number, filter] : *measured.level_to_perf_context) {
    if (number >= kLevels) continue;
    v1::StoreStatus::Level& level = LevelOf(counts_, static_cast<int>(number));
    level.set_reads_avoided(level.reads_avoided() + filter.bloom_filter_useful);
    level.set_false_positives(
        level.false_positives() + filter.bloom_filter_full_positive -
        std::min(filter.bloom_filter_full_positive, filter.bloom_filter_full_true_positive));
  }
  measured.ClearPerLevelPerfContext();
}

v1::StoreStatus LookupMeter::Describe(rocksdb::DB& db,
                                      absl::FunctionRef<bool(std::string_view)> is_counted) const {
  v1::StoreStatus status;
  {
    absl::MutexLock lock(&mutex_);
    status = counts_;
  }
  std::vector<rocksdb::LiveFileMetaData> files;
  db.GetLiveFilesMetaData(&files);
  std::erase_if(files, [&](const auto& file) { return !is_counted(file.smallestkey); });
  rocksdb::TablePropertiesCollection properties;
  if (!files.empty()) db.GetPropertiesOfAllTables(&properties).PermitUncheckedError();
  for (const rocksdb::LiveFileMetaData& file : files) {
    v1::StoreStatus::Level& level = LevelOf(status, file.level);
    level.set_files(level.files() + 1);
    level.set_file_bytes(level.file_bytes() + file.size);
    if (const auto found = properties.find(file.db_path + file.name); found != properties.end()) {
      level.set_filter_bytes(level.filter_bytes() + found->second->filter_size);
    }
  }
  return status;
}

}  // namespace reckon
