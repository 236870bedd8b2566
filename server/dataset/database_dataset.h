#pragma once

#include <map>

#include "server/dataset/database_table.h"

namespace reckon {

// A table of a database, or a pattern of them.
class DatabaseDataset final : public Dataset {
 public:
  static std::filesystem::path StateRoot(const Config& config) {
    return config.state_dir / "scanned";
  }

  // `follower` is null unless the dataset is followed. All must outlive this.
  DatabaseDataset(const std::string& name, DatabasePool& database, Follower* follower,
                  const Resources& resources);
  // Waits until the follower has let go of the tables.
  ~DatabaseDataset() override;

  absl::StatusOr<std::vector<std::string>> ListTables(const std::stop_token& stop) override;
  absl::StatusOr<std::unique_ptr<Replica>> Open(const std::string& table,
                                                std::stop_token stop) override;
  absl::StatusOr<v1::Position> ReadPosition(const std::string& table,
                                            const std::stop_token& stop) override;
  absl::StatusOr<v1::Heartbeat> ReadHeartbeat(const std::stop_token& stop) override;
  absl::Status ReadCatalog(const v1::ReadCatalogRequest& request, v1::Catalog& catalog,
                           const std::stop_token& stop) override;
  absl::Status Refresh(RefreshSink sink, const std::stop_token& stop) override;
  absl::Status Maintain(const std::stop_token& stop) override;
  void Describe(v1::DatasetStatus& status) override;

  // A repair reads tables by key, and uses none of their state.
  absl::StatusOr<TablePlan> Plan(const std::string& label, const std::stop_token& stop) const;
  DatabasePool& database() const { return database_; }
  const DatasetConfig& config() const { return config_; }
  const Resources& resources() const { return resources_; }

 private:
  using Tables = std::map<std::string, std::shared_ptr<DatabaseTable>>;

  std::shared_ptr<DatabaseTable> TableOf(const std::string& label);
  Tables tables() const;
  // Adds these tables, and discards the state of the others.
  void SetTables(std::span<const std::string> labels);
  void TellFollower(bool complete) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const std::string name_;
  const DatasetConfig& config_;
  const Resources& resources_;
  DatabasePool& database_;
  Follower* const follower_;
  const Hasher hasher_;
  const std::filesystem::path folder_;
  absl::Time next_listing_ = absl::InfinitePast();

  mutable absl::Mutex mutex_;
  Tables tables_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace reckon
