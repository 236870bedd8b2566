#pragma once

#include <map>

#include "server/dataset/database_table.h"

namespace reckon {

// A table of a database, or a pattern of them.
class DatabaseDataset final : public Dataset {
 public:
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
  absl::StatusOr<v1::Position> ReadWholePosition(const std::stop_token& stop) override;
  absl::Status ReadRoots(const v1::GetRoots& request, v1::Roots& roots,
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
  using MembersPtr = std::shared_ptr<const DatasetMembers>;

  absl::StatusOr<MembersPtr> ListMembers(Database& database, const std::stop_token& stop) const;
  // The latest listing, if it is recent and has this table, and otherwise a new one. Each job
  // begins with a listing, so none is served from before it began.
  absl::StatusOr<MembersPtr> MembersWith(const std::string& label, Database& database,
                                         const std::stop_token& stop) const;
  std::shared_ptr<DatabaseTable> TableOf(const std::string& label);
  Tables tables() const;
  // Adds these tables, and discards the state of the others.
  void SetTables(std::span<const std::string> labels);
  // Returns whether it is new.
  bool AddTable(const std::string& label) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void TellFollower(bool complete) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const std::string name_;
  const DatasetConfig& config_;
  const Resources& resources_;
  DatabasePool& database_;
  Follower* const follower_;
  const Hasher hasher_;
  const std::shared_ptr<DatasetState> state_;
  absl::Time next_listing_ = absl::InfinitePast();

  mutable absl::Mutex mutex_;
  Tables tables_ ABSL_GUARDED_BY(mutex_);
  // The latest listing of a dataset of several tables, and when it began.
  mutable MembersPtr members_ ABSL_GUARDED_BY(mutex_);
  mutable absl::Time listed_at_ ABSL_GUARDED_BY(mutex_) = absl::InfinitePast();
};

}  // namespace reckon
