// Keeps a mapped file's bytes as they were, whatever is done to the file. `mapping.pyx` explains how.
#pragma once
#include <cerrno>
#include <cstddef>

struct Lease {
    void* start;
    size_t size;
    int descriptor;  // -1 once the bytes have moved to memory.
    Lease* next;
};

#ifdef __linux__
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

namespace leases {

constexpr int notice = SIGURG;  // Hardly any program uses it, and by default it is ignored.
static Lease* held = nullptr;
static std::atomic_flag busy = ATOMIC_FLAG_INIT;

// Guards `held`. A signal handler cannot wait for a mutex, so it spins; and the thread that holds it takes no notice.
struct Guard {
    sigset_t before;
    Guard() {
        sigset_t blocked;
        sigemptyset(&blocked), sigaddset(&blocked, notice);
        pthread_sigmask(SIG_BLOCK, &blocked, &before);
        while (busy.test_and_set(std::memory_order_acquire)) sched_yield();
    }
    ~Guard() {
        busy.clear(std::memory_order_release);
        pthread_sigmask(SIG_SETMASK, &before, nullptr);
    }
};

static bool take(int descriptor) {
    return descriptor >= 0 && fcntl(descriptor, F_SETSIG, notice) == 0 && fcntl(descriptor, F_SETLEASE, F_RDLCK) == 0;
}

// The copy takes the mapping's place in one step, so threads that are reading it notice nothing.
// The lease then ends with the descriptor, and the writer goes on. Shared pages do not count against RLIMIT_DATA.
static void move_to_memory(Lease* lease) {
    void* copy = mmap(nullptr, lease->size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (copy == MAP_FAILED) return;
    memcpy(copy, lease->start, lease->size);
    if (mremap(copy, lease->size, lease->size, MREMAP_MAYMOVE | MREMAP_FIXED, lease->start) == MAP_FAILED) {
        munmap(copy, lease->size);
        return;
    }
    close(lease->descriptor);
    lease->descriptor = -1;
}

static void on_notice(int) {
    const int error = errno;
    {
        Guard guard;
        for (Lease* lease = held; lease; lease = lease->next)
            if (lease->descriptor >= 0 && fcntl(lease->descriptor, F_GETLEASE) != F_RDLCK) move_to_memory(lease);
    }
    errno = error;
}

// Only the parent would get notice, so a forked child opens each file again for a lease of its own.
static void after_fork() {
    busy.clear();
    Guard guard;
    for (Lease* lease = held; lease; lease = lease->next) {
        if (lease->descriptor < 0) continue;
        char path[32];
        snprintf(path, sizeof path, "/proc/self/fd/%d", lease->descriptor);
        const int own = open(path, O_RDONLY | O_CLOEXEC);
        if (take(own) && mmap(lease->start, lease->size, PROT_READ, MAP_SHARED | MAP_FIXED, own, 0) != MAP_FAILED) {
            close(lease->descriptor);
            lease->descriptor = own;
        } else {
            close(own);
            move_to_memory(lease);
        }
    }
}

static bool listen() {
    struct sigaction action;
    sigaction(notice, nullptr, &action);
    if (action.sa_handler == on_notice) return true;
    errno = EBUSY;
    if (action.sa_handler != SIG_DFL) return false;  // The program has its own use for the signal.
    action.sa_handler = on_notice, action.sa_flags = SA_RESTART;
    return sigaction(notice, &action, nullptr) == 0 && pthread_atfork(nullptr, nullptr, after_fork) == 0;
}

// Returns false, with `errno` set, if it cannot.
static bool map(Lease* lease, int descriptor) {
    Guard guard;
    struct stat status;
    if (!listen() || !take(descriptor) || fstat(descriptor, &status)) return false;
    void* start = mmap(nullptr, status.st_size, PROT_READ, MAP_SHARED, descriptor, 0);
    const int own = start == MAP_FAILED ? -1 : fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
    if (own < 0) {
        if (start != MAP_FAILED) munmap(start, status.st_size);
        return false;
    }
    *lease = Lease{start, size_t(status.st_size), own, held};
    held = lease;
    return true;
}

static void unmap(Lease* lease) {
    Guard guard;
    Lease** link = &held;
    while (*link != lease) link = &(*link)->next;
    *link = lease->next;
    munmap(lease->start, lease->size);
    if (lease->descriptor >= 0) close(lease->descriptor);
}

}  // namespace leases
#else
namespace leases {
static bool map(Lease*, int) { return errno = ENOTSUP, false; }
static void unmap(Lease*) {}
}  // namespace leases
#endif
