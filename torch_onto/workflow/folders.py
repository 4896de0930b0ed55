from ..io.files import refuse_existing as refuse_existing
