// An allocator for tables that are read at random. On small pages, much of such a read goes on translating its address.
#pragma once
#include <new>
#include <sys/mman.h>

template <class T> struct HugePages {
    using value_type = T;
    HugePages() = default;
    template <class U> HugePages(const HugePages<U>&) {}
    bool operator==(const HugePages&) const { return true; }
    bool operator!=(const HugePages&) const { return false; }

    static constexpr size_t page = 2 << 20, line = 64;
    static size_t mapped_size(size_t count) {
        const size_t size = count * sizeof(T);
        return size < page ? 0 : (size + page - 1) / page * page;
    }

    T* allocate(size_t count) {
        const size_t size = mapped_size(count);
        if (!size) return static_cast<T*>(operator new(count * sizeof(T), std::align_val_t(line)));
        // A huge page starts at a multiple of its size, so map one more and give back both ends.
        char* mapped = (char*)mmap(nullptr, size + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
        if (mapped == MAP_FAILED) throw std::bad_alloc();
        const size_t before = -(size_t)mapped % page;
        if (before) munmap(mapped, before);
        munmap(mapped + before + size, page - before);
#ifdef MADV_HUGEPAGE
        madvise(mapped + before, size, MADV_HUGEPAGE);
#endif
        return reinterpret_cast<T*>(mapped + before);
    }

    void deallocate(T* start, size_t count) {
        if (mapped_size(count)) munmap(start, mapped_size(count));
        else operator delete(start, std::align_val_t(line));
    }
};
