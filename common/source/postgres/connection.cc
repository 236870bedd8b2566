#include "common/source/postgres/connection.h"

#include <absl/strings/cord.h>
#include <poll.h>

#include <algorithm>
#include <atomic>

#include "common/base/bytes.h"
#include "common/base/units.h"
#include "common/source/bound_sql.h"
#include "common/source/detached.h"
#include "common/source/password_file.h"
#include "common/source/postgres/session_control.h"

namespace reckon::postgres {
namespace {

constexpr const char* kSqlStatePayload = "reckon.sqlstate";

// Set once a prepared statement has vanished or was there already. That is the work of a pooler
// that passes for the server, and it would do the same to the next connection.
std::atomic<bool> statements_go_astray = false;

Reason ReasonFor(std::string_view sql_state) {
  if (sql_state == "42501") return Reason::kAccessDenied;
  if (sql_state == "42P01") return Reason::kTableMissing;
  if (sql_state == "42703") return Reason::kSchemaChanged;
  // In a read-only transaction, these are conflicts with recovery.
  if (sql_state.starts_with("40")) return Reason::kScanInterrupted;
  // Connections, resources, locks and shutdowns. No state: libpq's own.
  for (const std::string_view passing : {"08", "53", "55P03", "57"}) {
    if (sql_state.starts_with(passing)) return Reason::kDatabaseUnavailable;
  }
  return sql_state.empty() ? Reason::kDatabaseUnavailable : Reason::kDatabaseError;
}

absl::Status FailureOf(const Result& result) {
  const std::string state = OneLine(PQresultErrorField(result.get(), PG_DIAG_SQLSTATE));
  // The detail is left out, since it may quote a row.
  const char* primary = PQresultErrorField(result.get(), PG_DIAG_MESSAGE_PRIMARY);
  absl::Status failure =
      Fail(ReasonFor(state), "PostgreSQL: {}",
           OneLine(primary != nullptr ? primary : PQresultErrorMessage(result.get())));
  failure.SetPayload(kSqlStatePayload, absl::Cord(state));
  return failure;
}

std::vector<const char*> PointersTo(const Connection::Parameters& parameters) {
  std::vector<const char*> values(parameters.size());
  std::ranges::transform(parameters, values.begin(), &std::string::c_str);
  return values;
}

}  // namespace

uint64_t Result::Number(int row, int column) const {
  return ParseWhole<uint64_t>(At(row, column)).value_or(0);
}

std::string SqlStateOf(const absl::Status& status) {
  return std::string(status.GetPayload(kSqlStatePayload).value_or(absl::Cord()));
}

std::string ArrayOf(std::span<const std::string> items) {
  std::string array = "{";
  for (const std::string& item : items) {
    array += array.size() > 1 ? ",\"" : "\"";
    for (const char c : item) {
      if (c == '"' || c == '\\') array += '\\';
      array += c;
    }
    array += '"';
  }
  return array + '}';
}

absl::Status CheckUrl(const std::string& whole_url) {
  const std::string url = SplitPasswordFile(whole_url).url;
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> options(
      PQconninfoParse(url.c_str(), nullptr), PQconninfoFree);
  if (options == nullptr) {
    return Fail(Reason::kBadInput,
                "the PostgreSQL URL is malformed: check its parameters' names and its "
                "percent-encoding");
  }
  // An unencoded @ or / cuts a password in two, and libpq takes the rest for a host or a database.
  const size_t start = url.find("://") + 3;
  const std::string path = url.substr(start, url.find('?') - start);
  const size_t at = path.rfind('@');
  if (at != std::string::npos && at != path.find_first_of("@/") && path.find(':') < at) {
    return Fail(Reason::kBadInput,
                "the PostgreSQL URL is ambiguous: within a name or password, write @ as %40 and / "
                "as %2F");
  }
  return absl::OkStatus();
}

absl::StatusOr<Connection> Connection::Open(const std::string& whole_url, bool replication,
                                            const std::stop_token& stop) {
  const auto log_in = [=] {
    return LogIn(whole_url, {{"replication", replication ? "database" : ""}});
  };
  ASSIGN_OR_RETURN(Handle handle,
                   RunDetached(absl::InfiniteDuration(), stop, log_in).value_or(Cancelled()));
  Connection connection(std::move(handle));
  connection.set_stop(stop);
  RETURN_IF_ERROR(connection.Introduce(whole_url));
  // Such a database holds bytes of no known encoding, so they are compared as they are.
  if (OneLine(PQparameterStatus(connection.get(), "server_encoding")) == "SQL_ASCII")
    RETURN_IF_ERROR(connection.Query("SET client_encoding = 'SQL_ASCII'").status());
  return connection;
}

Connection::Connection(Handle handle)
    : connection_(std::move(handle)),
      watch_(std::make_unique<Watch>("PostgreSQL", PQsocket(get()))) {}

Connection::Connection(Connection&&) noexcept = default;
Connection& Connection::operator=(Connection&&) noexcept = default;
Connection::~Connection() = default;

// Learns how to find this session from outside. A server that will not say is watched less closely.
absl::Status Connection::Introduce(const std::string& whole_url) {
  watch_->set_control(ControlOf(whole_url, get(), {}));
  const absl::StatusOr<Result> own = Query(kIdentityQuery);
  if (!own.ok())
    return ReasonOf(own.status()) == Reason::kDatabaseUnavailable ? own.status() : DiscardResults();
  is_direct_ = own->Text(0, 0) == std::to_string(PQbackendPID(get()));
  watch_->set_control(ControlOf(whole_url, get(), {own->Text(0, 1), own->Text(0, 2)}));
  return absl::OkStatus();
}

void Connection::set_stop(std::stop_token stop) {
  stop_ = stop;
  watch_->set_stop(std::move(stop));
}

absl::StatusOr<Result> Connection::Query(const std::string& sql, const Parameters& parameters) {
  RETURN_IF_ERROR(Send(sql, parameters, /*binary=*/false));
  return LastResult();
}

absl::StatusOr<Result> Connection::QueryOften(const char* sql, const Parameters& parameters) {
  constexpr int kUsesUnprepared = 4;
  if (!is_direct_ || statements_go_astray) return Query(sql, parameters);
  int& uses = uses_[sql];
  if (uses < kUsesUnprepared) {
    ++uses;
    return Query(sql, parameters);
  }
  // Whoever's session this turns out to be, the name cannot stand for another query.
  const std::string name = fmt::format("reckon_{:x}", std::hash<std::string_view>()(sql));
  const auto run = [&]() -> absl::StatusOr<Result> {
    if (uses == kUsesUnprepared) {
      watch_->NoteBusy();
      if (PQsendPrepare(get(), name.c_str(), sql, 0, nullptr) != 1) return ConnectionLost();
      RETURN_IF_ERROR(LastResult().status());
      ++uses;
    }
    watch_->NoteBusy();
    const std::vector<const char*> values = PointersTo(parameters);
    if (PQsendQueryPrepared(get(), name.c_str(), static_cast<int>(values.size()), values.data(),
                            nullptr, nullptr, 0) != 1)
      return ConnectionLost();
    return LastResult();
  };
  absl::StatusOr<Result> result = run();
  const std::string state = SqlStateOf(result.status());
  if (state != "26000" && state != "42P05") return result;
  statements_go_astray = true;
  return MakeFailure(Reason::kScanInterrupted, MessageOf(result.status()));
}

absl::StatusOr<const Result*> Connection::Recall(const char* sql, const std::string& parameter,
                                                 std::string_view stamp) {
  constexpr size_t kMaxRecalled = 2000;
  if (recalled_.size() > kMaxRecalled)
    std::erase_if(recalled_, [&](const auto& known) { return known.first.first == sql; });
  auto& [known_stamp, result] = recalled_[{sql, parameter}];
  if (result.get() == nullptr || known_stamp != stamp) {
    ASSIGN_OR_RETURN(result, QueryOften(sql, {parameter}));
    known_stamp = stamp;
  }
  return &result;
}

absl::Status Connection::Stream(const std::string& sql, const Parameters& parameters,
                                absl::FunctionRef<absl::Status(const Result&)> visit) {
  RETURN_IF_ERROR(Send(sql, parameters, /*binary=*/true));
  PQsetSingleRowMode(get());
  while (true) {
    ASSIGN_OR_RETURN(const Result result, NextResult());
    if (result.get() == nullptr) return absl::OkStatus();
    if (result.rows() > 0) RETURN_IF_ERROR(visit(result));
  }
}

absl::Status Connection::CopyOut(const std::string& sql,
                                 absl::FunctionRef<absl::Status(std::string_view)> visit) {
  RETURN_IF_ERROR(Send(sql, {}, /*binary=*/false));
  RETURN_IF_ERROR(NextResult().status());
  constexpr int kStepBytes = 16 << 10;
  ByteWriter messages;
  while (true) {
    // Unlike PQgetCopyData(), this allocates nothing for a row. It gives a long one in steps, and
    // only once all of it has arrived.
    const int size = PQgetlineAsync(get(), messages.Room(kStepBytes), kStepBytes);
    if (size > 0) {
      messages.Advance(size);
      continue;
    }
    if (messages.size() > 0) RETURN_IF_ERROR(visit(messages.view()));
    if (size < 0) break;
    messages.Clear();
    RETURN_IF_ERROR(Exchange());
  }
  ASSIGN_OR_RETURN(const Result end, LastResult());
  return PQresultStatus(end.get()) == PGRES_COMMAND_OK ? absl::OkStatus() : ConnectionLost();
}

absl::Status Connection::RunPipelined(std::span<const BoundSql> statements,
                                      std::vector<uint64_t>& rows) {
  if (stop_.stop_requested()) return Cancelled();
  RETURN_IF_ERROR(DiscardResults());
  watch_->NoteBusy();
  if (PQenterPipelineMode(get()) != 1) return ConnectionLost();
  // For each command that is sent, whether it runs a statement. The others prepare one, without a
  // name so that a pooler can pass it on.
  std::vector<bool> runs;
  std::vector<const char*> values;
  bool sent = true;
  for (size_t i = 0; i < statements.size(); ++i) {
    if (i == 0 || statements[i].sql != statements[i - 1].sql) {
      sent = sent && PQsendPrepare(get(), "", statements[i].sql.c_str(), 0, nullptr) == 1;
      runs.push_back(false);
    }
    values.clear();
    for (const Parameter& each : statements[i].parameters)
      values.push_back(each.tag == Tag::kNull ? nullptr : each.text.c_str());
    sent = sent && PQsendQueryPrepared(get(), "", static_cast<int>(values.size()), values.data(),
                                       nullptr, nullptr, 0) == 1;
    runs.push_back(true);
  }
  if (!sent || PQpipelineSync(get()) != 1) return ConnectionLost();
  absl::Status status;
  for (const bool is_run : runs) {
    const absl::StatusOr<Result> result = LastResult();
    // Only the server's own refusal leaves the rest of the answers to be read.
    if (!result.ok() && (SqlStateOf(result.status()).empty() || !LastResult().ok()))
      return result.status();
    status.Update(result.status());
    if (status.ok() && is_run)
      rows.push_back(ParseWhole<uint64_t>(PQcmdTuples(result->get())).value_or(0));
  }
  RETURN_IF_ERROR(NextResult().status());
  if (PQexitPipelineMode(get()) != 1) return ConnectionLost();
  NoteIfIdle();
  return status;
}

absl::Status Connection::StartStream(const std::string& command) {
  RETURN_IF_ERROR(Send(command, {}, /*binary=*/false));
  return NextResult().status();
}

absl::StatusOr<bool> Connection::Receive(absl::Duration patience,
                                         absl::FunctionRef<absl::Status(std::string_view)> visit) {
  for (bool waited = false;; waited = true) {
    char* message = nullptr;
    const int size = PQgetCopyData(get(), &message, /*async=*/1);
    const std::unique_ptr<char, decltype(&PQfreemem)> owner(message, PQfreemem);
    if (size > 0) {
      RETURN_IF_ERROR(visit({message, static_cast<size_t>(size)}));
      return true;
    }
    if (size == -1) RETURN_IF_ERROR(NextResult().status());
    if (size == -1) return Fail(Reason::kDatabaseUnavailable, "PostgreSQL ended the stream");
    if (size < 0) return ConnectionLost();
    if (waited) return false;
    RETURN_IF_ERROR(Exchange(patience));
  }
}

absl::Status Connection::Reply(std::string_view message) {
  const bool sent = PQputCopyData(get(), message.data(), static_cast<int>(message.size())) == 1 &&
                    PQflush(get()) >= 0;
  return sent ? absl::OkStatus() : ConnectionLost();
}

std::string Connection::Literal(std::string_view text) const {
  const std::unique_ptr<char, decltype(&PQfreemem)> quoted(
      PQescapeLiteral(get(), text.data(), text.size()), PQfreemem);
  // Only text that the server cannot hold is refused. The query then fails too.
  return quoted != nullptr ? quoted.get() : "";
}

absl::Status Connection::Send(const std::string& sql, const Parameters& parameters, bool binary) {
  watch_->NoteBusy();
  const std::vector<const char*> values = PointersTo(parameters);
  const int sent =
      parameters.empty() && !binary
          ? PQsendQuery(get(), sql.c_str())
          : PQsendQueryParams(get(), sql.c_str(), static_cast<int>(values.size()), nullptr,
                              values.data(), nullptr, nullptr, binary ? 1 : 0);
  return sent == 1 ? absl::OkStatus() : ConnectionLost();
}

absl::StatusOr<Result> Connection::NextResult() {
  while (PQisBusy(get()) != 0) RETURN_IF_ERROR(Exchange());
  Result result(PQgetResult(get()));
  if (result.get() == nullptr) {
    NoteIfIdle();
    return result;
  }
  const ExecStatusType status = PQresultStatus(result.get());
  if (status == PGRES_FATAL_ERROR || status == PGRES_BAD_RESPONSE)
    return watch_->Explain(FailureOf(result));
  return result;
}

absl::StatusOr<Result> Connection::LastResult() {
  for (Result last;;) {
    ASSIGN_OR_RETURN(Result next, NextResult());
    if (next.get() == nullptr) return last;
    last = std::move(next);
  }
}

absl::Status Connection::DiscardResults() {
  while (PQtransactionStatus(get()) == PQTRANS_ACTIVE) {
    while (PQisBusy(get()) != 0) RETURN_IF_ERROR(Exchange());
    PQclear(PQgetResult(get()));
  }
  return absl::OkStatus();
}

absl::Status Connection::Exchange(absl::Duration patience) {
  const int unsent = PQflush(get());
  if (unsent < 0 || is_lost()) return ConnectionLost();
  RETURN_IF_ERROR(watch_->Await(unsent > 0 ? POLLIN | POLLOUT : POLLIN, patience).status());
  return PQconsumeInput(get()) == 1 ? absl::OkStatus() : ConnectionLost();
}

void Connection::NoteIfIdle() {
  if (PQtransactionStatus(get()) == PQTRANS_IDLE && PQpipelineStatus(get()) == PQ_PIPELINE_OFF)
    watch_->NoteIdle();
}

absl::Status Connection::ConnectionLost() const {
  return watch_->Explain(
      Fail(Reason::kDatabaseUnavailable, "PostgreSQL: {}", OneLine(PQerrorMessage(get()))));
}

}  // namespace reckon::postgres
