// What following needs of one table, and the marks by which a change to it shows that the binary
// log may not have.
#pragma once

#include <absl/synchronization/mutex.h>

#include <map>
#include <memory>

#include "common/source/database.h"
#include "common/source/mysql/stream/cascades.h"
#include "common/source/mysql/stream/server_facts.h"

namespace reckon::mysql {

struct TableCatalog {
  std::vector<Obstacle> obstacles;
  // Changes with the definition or the InnoDB id of the table or of one of its ancestors. So it
  // also shows a TRUNCATE or a swap of two tables, which write no row.
  std::string mark;
  std::vector<CascadingParent> ancestors;
  // MariaDB dates a definition in whole seconds, so the mark may miss a change that comes sooner
  // than this.
  absl::Duration blind_for;
  // No statement was changing a definition when it was read.
  bool is_settled = true;
};

// InnoDB's list of tables, for one database. To give any part of it, the server goes through all.
struct InnodbListing {
  // By the table's name as InnoDB spells it, in lower case. Each has a line for each partition.
  std::map<std::string, std::string> tables;
  // No statement was changing a definition when it was read.
  bool is_settled = false;
};

// Keeps the listings for as long as no definition can have changed. Thread-safe.
class InnodbListings {
 public:
  // `mark` is the server's history and its mark of definitions, read just before.
  absl::StatusOr<std::shared_ptr<const InnodbListing>> Recall(Connection& connection,
                                                              const std::string& database,
                                                              const std::string& mark);

 private:
  absl::Mutex mutex_;
  std::string mark_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, std::shared_ptr<const InnodbListing>> settled_ ABSL_GUARDED_BY(mutex_);
};

// One look at the catalog, for any number of tables. What they share is read once. What it is given
// must outlive it. Not thread-safe.
class CatalogSurvey {
 public:
  static absl::StatusOr<CatalogSurvey> Begin(Session& session, InnodbListings& listings);

  const ServerFacts& server() const { return server_; }
  // A table's catalog that is settled holds for as long as this stays the same.
  const std::string& mark() const { return mark_; }

  absl::StatusOr<TableCatalog> ReadTableCatalog(const QualifiedName& table);

  // The settings that keep these tables out of the binary log or the performance schema.
  std::vector<Obstacle> FindExclusions(std::span<const QualifiedName> tables) const;

 private:
  CatalogSurvey(Connection& connection, InnodbListings& listings)
      : connection_(&connection), listings_(&listings) {}

  absl::Status AddTable(const QualifiedName& table, TableCatalog& catalog);
  // Empty if InnoDB does not list it.
  absl::StatusOr<std::string> ReadInnodbLines(const QualifiedName& table, TableCatalog& catalog);
  bool IsCounted(const QualifiedName& table) const;

  Connection* connection_;
  InnodbListings* listings_;
  ServerFacts server_;
  std::string mark_;
  std::string logged_databases_;
  std::string ignored_databases_;
  // The rules of performance_schema.setup_objects, with their names' case folded.
  std::map<QualifiedName, bool> is_counted_;
  std::map<std::string, std::shared_ptr<const InnodbListing>> listed_;
};

// A LIKE pattern that fits a name as InnoDB spells it for its files, and few others. No I/O.
std::string InnodbNamePattern(std::string_view name);

}  // namespace reckon::mysql
