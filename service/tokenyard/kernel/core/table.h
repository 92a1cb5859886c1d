// An array that either owns its items, like a vector, or reads them in place from a Python buffer.
#pragma once
#include <Python.h>
#include <vector>

#include "huge_pages.h"

template <class T> class Table {
  public:
    Table() { own.reserve(1), refresh(); }  // So that data() is never null.
    Table(const Table&) = delete;
    Table& operator=(const Table&) = delete;
    ~Table() { Py_XDECREF(lender); }

    T& operator[](size_t index) const { return items[index]; }
    T* data() const { return items; }
    size_t size() const { return count; }

    // Only a table that owns its items may be changed.
    void assign(size_t size, const T& item) { own.assign(size, item), refresh(); }
    void resize(size_t size) { own.resize(size), refresh(); }
    void push_back(const T& item) { own.push_back(item), refresh(); }
    void append(const T* first, size_t size) { own.insert(own.end(), first, first + size), refresh(); }
    void shrink_to_fit() {
        if (count) own.shrink_to_fit(), refresh();
    }

    PyObject* saved() const {
        PyObject* copy = PyBytes_FromStringAndSize(reinterpret_cast<const char*>(items), count * sizeof(T));
        PyObject* buffer = copy ? PyPickleBuffer_FromObject(copy) : nullptr;
        Py_XDECREF(copy);
        return buffer;
    }

    int use(PyObject* buffer) {
        PyObject* view = PyMemoryView_FromObject(buffer);
        if (!view) return -1;
        Py_XSETREF(lender, view);
        decltype(own)().swap(own);
        items = static_cast<T*>(PyMemoryView_GET_BUFFER(view)->buf);
        count = PyMemoryView_GET_BUFFER(view)->len / sizeof(T);
        return 0;
    }

  private:
    void refresh() { items = own.data(), count = own.size(); }

    T* items;
    size_t count;
    std::vector<T, HugePages<T>> own;
    PyObject* lender = nullptr;
};
