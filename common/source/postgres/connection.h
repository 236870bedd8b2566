#pragma once

#include <absl/functional/function_ref.h>
#include <absl/time/time.h>
#include <libpq-fe.h>

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/status.h"
#include "common/source/postgres/login.h"

namespace reckon {
struct BoundSql;
class Watch;
}  // namespace reckon

namespace reckon::postgres {

class Result {
 public:
  explicit Result(PGresult* result = nullptr) : result_(result, PQclear) {}

  int rows() const { return PQntuples(get()); }
  bool IsNull(int row, int column) const { return PQgetisnull(get(), row, column) != 0; }
  std::string_view At(int row, int column) const {
    return {PQgetvalue(get(), row, column), static_cast<size_t>(PQgetlength(get(), row, column))};
  }
  std::string Text(int row, int column) const { return std::string(At(row, column)); }
  bool Flag(int row, int column) const { return At(row, column) == "t"; }
  // Zero for NULL, or for what is not a natural number.
  uint64_t Number(int row, int column) const;

  PGresult* get() const { return result_.get(); }

 private:
  std::unique_ptr<PGresult, decltype(&PQclear)> result_;
};

// The server's error code, if it was the server that refused.
std::string SqlStateOf(const absl::Status& status);

// Texts as the literal of an array, for a parameter.
std::string ArrayOf(std::span<const std::string> items);

// Refuses a URL that libpq would misread, or quote in its errors along with the password.
absl::Status CheckUrl(const std::string& whole_url);

// One libpq connection, whose waits end when the stop token fires or the connection freezes.
// After a failure its state is unknown: drop it. Not thread-safe.
class Connection {
 public:
  using Parameters = std::vector<std::string>;

  static absl::StatusOr<Connection> Open(const std::string& whole_url, bool replication = false,
                                         const std::stop_token& stop = {});

  // For a brief question beside another connection: a few seconds of silence are a failure.
  explicit Connection(Handle handle);
  Connection(Connection&&) noexcept;
  Connection& operator=(Connection&&) noexcept;
  ~Connection();

  // Whether the last command has run to its end, and without an error.
  bool IsAtRest() const { return PQtransactionStatus(get()) == PQTRANS_INTRANS; }
  bool is_lost() const { return PQstatus(get()) == CONNECTION_BAD; }
  // False before version 14, which does not say.
  bool is_standby() const {
    const char* const value = PQparameterStatus(get(), "in_hot_standby");
    return value != nullptr && std::string_view(value) == "on";
  }
  int server_version() const { return PQserverVersion(get()); }
  // Quoted, for a command that takes no parameters.
  std::string Literal(std::string_view text) const;

  void set_stop(std::stop_token stop);

  // Returns the last result, as text. Without parameters, `sql` may be several statements.
  absl::StatusOr<Result> Query(const std::string& sql, const Parameters& parameters = {});

  // The same, for a constant query of the catalog that is asked about one table after another.
  // Planning takes most of its time, so it is prepared once it repeats, except behind a pooler.
  absl::StatusOr<Result> QueryOften(const char* sql, const Parameters& parameters);

  // The same, for a query whose result stays as it is for as long as `stamp` does. The result lasts
  // until the next such call with this query.
  absl::StatusOr<const Result*> Recall(const char* sql, const std::string& parameter,
                                       std::string_view stamp);

  // Visits each row as it arrives, in binary, as row 0 of a result.
  absl::Status Stream(const std::string& sql, const Parameters& parameters,
                      absl::FunctionRef<absl::Status(const Result&)> visit);

  // Runs COPY ... TO STDOUT, and visits its messages, several whole ones at a time. Success means
  // that none was lost.
  absl::Status CopyOut(const std::string& sql,
                       absl::FunctionRef<absl::Status(std::string_view)> visit);

  // Sends all statements before it reads an answer, and adds each one's count of rows until one
  // fails. It may follow a failure, in order to roll back.
  absl::Status RunPipelined(std::span<const BoundSql> statements, std::vector<uint64_t>& rows);

  // These three are for a replication stream. Receive() visits one message, if one comes in time.
  // A silent stream counts as frozen, so ask the server for a reply every few seconds.
  absl::Status StartStream(const std::string& command);
  absl::StatusOr<bool> Receive(absl::Duration patience,
                               absl::FunctionRef<absl::Status(std::string_view)> visit);
  absl::Status Reply(std::string_view message);

 private:
  absl::Status Introduce(const std::string& whole_url);
  absl::Status Send(const std::string& sql, const Parameters& parameters, bool binary);
  // A null result ends a command's results.
  absl::StatusOr<Result> NextResult();
  absl::StatusOr<Result> LastResult();
  // Reads past what a failed command has left.
  absl::Status DiscardResults();
  // Sends what is waiting to be sent, and takes in what arrives within `patience`.
  absl::Status Exchange(absl::Duration patience = absl::Milliseconds(50));
  void NoteIfIdle();
  absl::Status ConnectionLost() const;
  PGconn* get() const { return connection_.get(); }

  Handle connection_;
  std::unique_ptr<Watch> watch_;
  std::stop_token stop_;
  // Whether the server's session is the one that was announced, as it is without a pooler.
  bool is_direct_ = false;
  // How often each query has been asked, until it was prepared.
  std::map<const char*, int> uses_;
  // By query and parameter: a stamp and a result.
  std::map<std::pair<const char*, std::string>, std::pair<std::string, Result>> recalled_;
};

}  // namespace reckon::postgres
