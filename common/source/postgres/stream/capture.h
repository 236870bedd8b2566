#pragma once

#include <string>
#include <vector>

#include "common/source/postgres/stream/inspector.h"
#include "common/source/postgres/stream/shared_sessions.h"

namespace reckon::postgres {

// A table as it was when it was captured.
struct TableDescription {
  TableName name;
  Layout layout;
  Table table;
  TableInspection inspection;
  // As ListParents() gives them.
  std::vector<uint32_t> parents;
};

// Reads all of that in one transaction. `own_name` is that of Reckon's slot and publication.
absl::StatusOr<TableDescription> DescribeForFollowing(Connection& connection, Inspector& inspector,
                                                      const std::string& own_name,
                                                      const TableName& name, const Layout& layout);

class PostgresCapture final : public TableCapture {
 public:
  // `sessions` and `inspector` must outlive it.
  PostgresCapture(SharedSessions& sessions, Inspector& inspector, std::string own_name,
                  TableDescription description, bool needs_new_stream)
      : sessions_(sessions),
        inspector_(inspector),
        own_name_(std::move(own_name)),
        description_(std::move(description)),
        needs_new_stream_(needs_new_stream) {}

  const TableFacts& facts() const override { return description_.inspection.facts; }
  absl::StatusOr<TableFacts> Inspect(const std::stop_token& stop) const override;
  bool needs_new_stream() const override { return needs_new_stream_; }
  absl::StatusOr<SharedOffsets> ReadSharedOffsets(const std::stop_token& stop) const override;
  std::string_view source_origin() const override { return description_.inspection.origin; }

  const TableDescription& description() const { return description_; }
  // What Inspect() asks.
  Inspector::Request request() const {
    return {description_.name, description_.layout, description_.inspection.publication};
  }
  bool uses_own_publication() const { return description_.inspection.publication == own_name_; }

 private:
  SharedSessions& sessions_;
  Inspector& inspector_;
  const std::string own_name_;
  const TableDescription description_;
  const bool needs_new_stream_;
};

}  // namespace reckon::postgres
