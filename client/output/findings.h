#pragma once

#include <string>
#include <utility>
#include <vector>

#include "client/output/format.h"
#include "common/source/database.h"

namespace reckon {

struct CheckOutput {
  Format format = Format::kText;
  // Standard output gets the SQL that removes the obstacles, and the findings go to standard error.
  bool sql_only = false;
};

// Prints what `reckon check` finds, as it comes.
class Findings {
 public:
  explicit Findings(CheckOutput output) : output_(output) {}

  // Names the database that the next findings are about, such as "the source".
  void Enter(std::string database) { database_ = std::move(database); }

  void Note(const std::string& subject, const std::string& text, const std::string& fix = "");
  // Tables mostly share their relation, so it is printed only where it changes.
  void Relate(const std::string& subject, const std::string& text);

  // These two return whether nothing was in the way.
  bool Add(const std::string& subject, const absl::StatusOr<std::vector<Obstacle>>& found);
  bool Require(const std::string& subject, const absl::Status& status);

  // Takes what keeps one table from being followed. A grant or a publication that is lacking is an
  // obstacle. If the table itself would have to change, it is simply scanned, and that is a note.
  void AddFollowing(const std::string& subject, const absl::StatusOr<std::vector<Obstacle>>& found);

  // Fails if there was an obstacle.
  absl::Status Finish() const;

 private:
  struct Script {
    std::string database;
    std::vector<std::string> statements;
  };

  void Print(std::string_view type, const std::string& subject, const Obstacle& finding) const;
  void AddToScript(const std::string& statement);
  void PrintScripts() const;

  const CheckOutput output_;
  std::string database_;
  uint64_t obstacles_ = 0;
  std::string last_relation_;
  std::vector<Script> scripts_;
};

}  // namespace reckon
