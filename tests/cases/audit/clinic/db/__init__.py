from .engine import *
from .repos import Patients as PatientRepo
