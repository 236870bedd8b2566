#include "common/compare/local_channel.h"

#include <deque>
#include <functional>
#include <thread>
#include <utility>

#include "common/base/condition.h"
#include "common/protocol/responder.h"

namespace reckon {
namespace {

// Holds a few messages, so that the two threads work at once. Waits end when `stop` fires.
template <typename Message>
class Mailbox {
 public:
  explicit Mailbox(size_t capacity) : capacity_(capacity) {}

  absl::Status Put(Message message, const std::stop_token& stop) {
    const absl::MutexLock lock(&mutex_);
    const auto has_room = [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
      return messages_.size() < capacity_;
    };
    if (!changed_.Await(mutex_, has_room, stop)) return Cancelled();
    messages_.push_back(std::move(message));
    changed_.NotifyAll();
    return absl::OkStatus();
  }

  absl::StatusOr<Message> Take(const std::stop_token& stop) {
    const absl::MutexLock lock(&mutex_);
    const auto has_message = [this]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
      return !messages_.empty();
    };
    if (!changed_.Await(mutex_, has_message, stop)) return Cancelled();
    Message message = std::move(messages_.front());
    messages_.pop_front();
    changed_.NotifyAll();
    return message;
  }

  bool empty() {
    const absl::MutexLock lock(&mutex_);
    return messages_.empty();
  }

 private:
  const size_t capacity_;
  absl::Mutex mutex_;
  Condition changed_;
  std::deque<Message> messages_ ABSL_GUARDED_BY(mutex_);
};

// A request for many rows has a message for each key, and an arena allocates those in bulk.
class RequestCopy {
 public:
  explicit RequestCopy(const v1::ExchangeRequest& request) : copy_(request.New(arena_.get())) {
    copy_->CopyFrom(request);
  }

  const v1::ExchangeRequest& get() const { return *copy_; }

 private:
  std::unique_ptr<google::protobuf::Arena> arena_ = std::make_unique<google::protobuf::Arena>();
  v1::ExchangeRequest* copy_;
};

class LocalChannel final : public Channel {
 public:
  LocalChannel(Host host, bool metered, const std::stop_token& stop)
      : metered_(metered),
        thread_([this, host = std::move(host)](const std::stop_token& own) mutable {
          Serve(std::move(host), own);
        }),
        forward_stop_(stop, [this] { thread_.request_stop(); }) {}

  absl::Status Send(const v1::ExchangeRequest& request) override {
    // A busy side must not hold up a renewal's sender, and needs only one.
    if (request.has_renew() && !requests_.empty()) return absl::OkStatus();
    return requests_.Put(RequestCopy(request), thread_.get_stop_token());
  }

  absl::StatusOr<v1::ExchangeResponse> Receive() override {
    return frames_.Take(thread_.get_stop_token());
  }

  bool is_metered() const override { return metered_; }

 private:
  void Serve(Host host, const std::stop_token& stop) {
    const auto emit = [&](v1::ExchangeResponse frame) {
      // A scan must not stall because nobody is listening to its progress yet.
      if (frame.has_progress() && !frames_.empty()) return absl::OkStatus();
      return frames_.Put(std::move(frame), stop);
    };
    Responder responder(std::move(host), emit, stop);
    while (true) {
      const absl::StatusOr<RequestCopy> request = requests_.Take(stop);
      if (!request.ok() || !responder.Answer(request->get()).ok()) return;
    }
  }

  bool metered_;
  // All the requests of one read of rows, and 4 MiB of answers.
  Mailbox<RequestCopy> requests_{64};
  Mailbox<v1::ExchangeResponse> frames_{16};
  std::jthread thread_;
  std::stop_callback<std::function<void()>> forward_stop_;
};

}  // namespace

std::unique_ptr<Channel> OpenLocalChannel(Host host, bool metered, const std::stop_token& stop) {
  return std::make_unique<LocalChannel>(std::move(host), metered, stop);
}

}  // namespace reckon
