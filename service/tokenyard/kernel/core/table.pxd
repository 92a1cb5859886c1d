cdef extern from "table.h":
    cdef cppclass Table[T]:
        T& operator[](size_t index) noexcept nogil
        T* data() noexcept nogil
        size_t size() noexcept nogil

        void assign(size_t size, const T& item) except + nogil
        void resize(size_t size) except + nogil
        void push_back(const T& item) except + nogil
        void append(const T* first, size_t size) except + nogil
        void shrink_to_fit() except + nogil

        object saved()  # Its items as a `PickleBuffer`, which `pickle` hands over instead of copying.
        int use(object buffer) except -1  # From now on, reads its items from there.
