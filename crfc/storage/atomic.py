from crfc._atomic import check_writable as check_writable
from crfc._atomic import replacing as replacing
