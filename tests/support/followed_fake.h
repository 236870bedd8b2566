#pragma once

#include <memory>
#include <optional>

#include "common/base/clock.h"
#include "server/follow/stream_reader.h"
#include "tests/support/fake_database.h"

namespace reckon {

// Follows a FakeDatabase as a daemon would, but on the test's own thread. The stream is read when
// the test says so, and whenever the table would otherwise wait for it.
class FollowedFake {
 public:
  // A longer transaction is delivered in parts.
  static constexpr size_t kMaxPendingChanges = 4;

  FollowedFake() {
    database.on_idle = [this](bool is_awaited) {
      if (is_awaited || !lags) ReadAll();
    };
    Restart();
  }

  // Ends the stream wherever it is, and starts another.
  void Reconnect() {
    Disconnect();
    stream_ = std::get<0>(Must(database.Connect({}, {})));
    auto reader = std::make_unique<StreamReader>(
        *stream_, shared_, [this] { return FollowedTables{table}; }, [this] { return now_; },
        kMaxPendingChanges);
    Must(reader->Start({}));
    reader_ = std::move(reader);
  }

  // Keeps only what is on disk, as after a kill.
  void Restart() {
    Disconnect();
    table.reset();
    stored.Reopen();
    table = std::make_shared<FollowedTable>(
        shared_, FollowedTable::Context{
                     .label = "t",
                     .store = std::shared_ptr<TableState>(std::shared_ptr<void>(), &stored.state()),
                     .plan = [](const std::stop_token&) { return FakeDatabase::Plan(); },
                     .on_scan = [](uint64_t) {},
                     .on_disagreement = [this](uint32_t) { ++disagreements; }});
    Reconnect();
  }

  // Reads one message, if there is one, after so much time has passed.
  absl::StatusOr<bool> Read(absl::Duration elapsed = {}) {
    now_ += elapsed;
    return reader_->Step({});
  }

  // Reads and delivers the whole log.
  void ReadAll() {
    if (reader_ == nullptr) return;
    while (Must(Read())) continue;
    Must(Read(absl::Seconds(1)));
  }

  // Null if the table is not followed.
  std::shared_ptr<const Snapshot> Pin(absl::Duration max_age = {}) {
    return Must(table->Pin(FakeDatabase::Plan().layout.StateId(), SteadyNow() - max_age,
                           std::nullopt, wait));
  }

  testing::AssertionResult IsCurrent(absl::Duration max_age = {}) {
    const std::shared_ptr<const Snapshot> snapshot = Pin(max_age);
    if (snapshot == nullptr) return testing::AssertionFailure() << "it is not followed";
    return stored.Holds(*snapshot, database.rows);
  }

  std::string Obstacle() const {
    v1::TableStatus status;
    table->Describe({}, status);
    return status.follow().obstacle();
  }

  FakeDatabase database;
  StoredTable stored;
  // The stream gets on only once someone is waiting for it.
  bool lags = false;
  int disagreements = 0;

 private:
  void Disconnect() {
    reader_.reset();
    status_.NoteNotRunning("disconnected", /*obstacle=*/false);
    if (table != nullptr) table->Suspend();
  }

  const ScanObserver observer_ = [](uint64_t, uint64_t) { return absl::OkStatus(); };
  const std::stop_token stop_;
  PagePool pool_{64 << 20, ""};
  StreamStatus status_{database};
  const FollowedDatabase shared_{database, database, status_, pool_};
  absl::Time now_;

 public:
  const FollowedTable::Wait wait{absl::Seconds(30), observer_, stop_};
  std::shared_ptr<FollowedTable> table;

 private:
  std::unique_ptr<ChangeStream> stream_;
  std::unique_ptr<StreamReader> reader_;
};

}  // namespace reckon
