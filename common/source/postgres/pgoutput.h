// The messages of logical replication: pgoutput's protocol 1, with values in binary.
#pragma once

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace reckon::postgres {

// Between transactions, every commit before `offset` has been sent.
struct Keepalive {
  uint64_t offset = 0;
  bool wants_reply = false;
};

struct Begin {
  // Where the commit's record starts.
  uint64_t commit_offset = 0;
  absl::Time commit_time;
  uint32_t transaction = 0;
};

struct Commit {
  uint64_t end_offset = 0;
};

// The transaction was replicated from elsewhere, where its commit ended at `offset`.
struct Origin {
  uint64_t offset = 0;
  std::string_view name;
};

// Comes before a table's first change, and again when its definition may have changed.
struct Relation {
  uint32_t id = 0;
  std::vector<std::string> columns;
  // Those of the replica identity.
  std::vector<std::string> identity;
};

struct Field {
  // kOmitted is a long value that an update left as it was.
  enum class Form : char { kNull = 'n', kOmitted = 'u', kText = 't', kBinary = 'b' };

  Form form = Form::kNull;
  std::string_view bytes;
};

struct RowChange {
  uint32_t relation = 0;
  // For a delete, and for an update that changed the replica identity. Columns outside of the
  // identity are NULL.
  std::vector<Field> before;
  // Empty for a delete.
  std::vector<Field> after;
};

struct Truncate {
  std::vector<uint32_t> relations;
};

// Monostate is a message that says nothing about rows.
using StreamMessage =
    std::variant<std::monostate, Keepalive, Begin, Commit, Origin, Relation, RowChange, Truncate>;

// Takes one message of the COPY stream. The result may point into it.
absl::StatusOr<StreamMessage> ParseStreamMessage(std::string_view bytes);

// Takes one bare message of pgoutput, as the SQL functions on a slot give them.
absl::StatusOr<StreamMessage> ParseOutputMessage(std::string_view bytes);

// Tells the server what has arrived, and what it need not keep.
std::string FeedbackMessage(uint64_t received, uint64_t stored, bool wants_reply);

}  // namespace reckon::postgres
