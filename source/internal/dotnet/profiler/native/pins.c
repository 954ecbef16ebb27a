// A CoreCLR profiler that does nothing but ask for collector notifications.
// While any profiler has, GCHandle.Alloc takes its slow path, and only on that
// path do the runtime's handle events carry a stack.
//
// It uses no C library, so one build serves glibc and musl. build.sh builds it.

typedef int result;
typedef void (*method)(void);
typedef struct { const method *methods; } object;
typedef struct { unsigned first; } guid;

#define OK 0
#define NO_INTERFACE ((result)0x80004002)
#define MONITOR_GC 0x80

// Places in the interfaces' method tables.
enum { QUERY_INTERFACE, ADD_REF, RELEASE };            // IUnknown
enum { CREATE_INSTANCE = 3, LOCK_SERVER };             // IClassFactory
enum { INITIALIZE = 3, INITIALIZE_FOR_ATTACH = 80 };   // ICorProfilerCallback3
enum { CALLBACK_METHODS = 128 };
enum { SET_EVENT_MASK = 16 };                          // ICorProfilerInfo

// Lets a test without a compiler see that a build belongs to this source.
__attribute__((used, visibility("default"))) const char heapsnap_source_sha256[] = SOURCE_SHA256;

static result ignore(void) { return OK; }

// Both objects are static, so counting references would change nothing.
static unsigned count_references(void) { return 1; }

static result initialize(object *self, object *info)
{
    (void)self;
    return ((result (*)(object *, unsigned))info->methods[SET_EVENT_MASK])(info, MONITOR_GC);
}

static result query_callback(object *self, const guid *interface, object **out)
{
    switch (interface->first) {
    case 0:          // IUnknown
    case 0x176FBED1: // ICorProfilerCallback
    case 0x8A8CC829: // ICorProfilerCallback2
    case 0x4FD2ED52: // ICorProfilerCallback3
        *out = self;
        return OK;
    }
    *out = 0;
    return NO_INTERFACE;
}

static const method callback_methods[CALLBACK_METHODS] = {
    [QUERY_INTERFACE] = (method)query_callback,
    [ADD_REF] = (method)count_references,
    [RELEASE] = (method)count_references,
    [INITIALIZE] = (method)initialize,
    [INITIALIZE + 1 ... INITIALIZE_FOR_ATTACH - 1] = (method)ignore,
    [INITIALIZE_FOR_ATTACH] = (method)initialize,
    [INITIALIZE_FOR_ATTACH + 1 ... CALLBACK_METHODS - 1] = (method)ignore,
};
static object callback = {callback_methods};

static result query_factory(object *self, const guid *interface, object **out)
{
    (void)interface;
    *out = self;
    return OK;
}

static result create_instance(object *self, object *outer, const guid *interface, object **out)
{
    (void)self;
    (void)outer;
    return query_callback(&callback, interface, out);
}

static const method factory_methods[] = {
    [QUERY_INTERFACE] = (method)query_factory,
    [ADD_REF] = (method)count_references,
    [RELEASE] = (method)count_references,
    [CREATE_INSTANCE] = (method)create_instance,
    [LOCK_SERVER] = (method)ignore,
};
static object factory = {factory_methods};

__attribute__((visibility("default"))) result DllGetClassObject(const guid *class, const guid *interface, object **out)
{
    (void)class;
    return query_factory(&factory, interface, out);
}
